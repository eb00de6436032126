-- What `priced serve` and `priced epoch` need. Run it in priced's database, after CREATE USER priced and
-- `priced migrate`.
GRANT SELECT, INSERT, UPDATE, DELETE ON prices TO priced;
GRANT SELECT, INSERT, UPDATE ON price_states TO priced;
-- DELETE is used only with PRICED_HISTORY_DAYS.
GRANT SELECT, INSERT, DELETE ON price_changes TO priced;
GRANT SELECT, INSERT, UPDATE, DELETE ON price_instances TO priced;
GRANT SELECT, INSERT, UPDATE, DELETE ON price_idempotency TO priced;
GRANT SELECT, INSERT, DELETE ON price_pins TO priced;
GRANT SELECT, INSERT, DELETE ON price_pruned_batches TO priced;
GRANT SELECT, INSERT, UPDATE, DELETE ON price_batches TO priced;
GRANT SELECT, INSERT, UPDATE, DELETE ON price_plans TO priced;
GRANT SELECT, INSERT, UPDATE ON price_mistakes TO priced;
GRANT SELECT, INSERT ON price_lists TO priced;
GRANT SELECT, UPDATE ON prices_revision TO priced;
GRANT SELECT ON price_schema TO priced;
