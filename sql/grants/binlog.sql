-- Lets `priced serve` find outside edits in the binlog, which holds the changes of every database on the server,
-- and tell a writable replica from the primary.
GRANT REPLICATION SLAVE, REPLICATION CLIENT /*M!100509 , SLAVE MONITOR */ ON *.* TO priced;
