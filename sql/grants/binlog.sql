-- Lets `priced serve` find outside edits in the binlog, which holds the changes of every database on the server.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO priced;
