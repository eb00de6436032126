-- Lets priced follow the binlog, so that it serves edits made by plain SQL at once.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'priced'@'%';
