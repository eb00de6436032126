-- What `priced migrate` needs. Run it in priced's database, after CREATE USER priced_migrate.
GRANT CREATE, ALTER, SELECT, INSERT ON * TO priced_migrate;
