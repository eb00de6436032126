-- Every statement may run twice, because DDL commits by itself and a start can be interrupted.

-- What each instance tells the others about its settings.
--   address        a fingerprint of its host name and listening address, which a successor shares
--   seen_at_ms     its last beat, by MySQL's clock
--   fallback_ms    how long after that it may go on serving from Redis without a lease
--   lapsed         its lease has run out. The row stays until an instance has watched `fallback_ms` pass too
--   redis_address  a fingerprint of its Redis URL and prefix
--   redis_servers  a fingerprint of the servers that those last led to
--   format         the newest stored format that it understands
--   polling        it cannot use Redis's channel, so the others have to poll the log for its writes
SET @add_columns = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'price_instances' AND column_name = 'address'),
    'DO 0',
    'ALTER TABLE price_instances
        ADD address BIGINT NOT NULL DEFAULT 0,
        ADD seen_at_ms BIGINT NOT NULL DEFAULT 0,
        ADD fallback_ms BIGINT NOT NULL DEFAULT 0,
        ADD lapsed BOOLEAN NOT NULL DEFAULT FALSE,
        ADD redis_address BIGINT NOT NULL DEFAULT 0,
        ADD redis_servers BIGINT NOT NULL DEFAULT 0,
        ADD history_days INT NOT NULL DEFAULT 0,
        ADD format INT NOT NULL DEFAULT 1,
        ADD polling BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE add_columns FROM @add_columns;
EXECUTE add_columns;

-- Why a change was made, and whether it was told to pass the guards. Both servers add columns at the end of a
-- table without copying it.
SET @add_columns = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'price_changes' AND column_name = 'reason'),
    'DO 0',
    'ALTER TABLE price_changes ADD reason VARBINARY(200), ADD forced BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE add_columns FROM @add_columns;
EXECUTE add_columns;

-- A summary of the log, with a row for each list of each batch. `revision` is that of its first change.
-- The row with an empty batch names the last row of the log that is counted, by its `revision` and `nonce`.
-- Running instances do the counting, also of the changes from before this table.
CREATE TABLE IF NOT EXISTS price_batches (
    batch VARBINARY(96) NOT NULL,
    price_list VARBINARY(32) NOT NULL,
    revision BIGINT NOT NULL,
    nonce BIGINT NOT NULL DEFAULT 0,
    changes BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (batch, price_list),
    KEY by_revision (revision),
    KEY by_list (price_list, revision)
) ENGINE = InnoDB;
INSERT IGNORE INTO price_batches (batch, price_list, revision) VALUES ('', '', -1);

-- `sales` now holds the whole plan, as service/price/plan.h describes it. Widening it copies no row.
SET @widen = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE()
            AND table_name = 'price_states' AND column_name = 'sales' AND character_maximum_length = 4096),
    'DO 0',
    'ALTER TABLE price_states MODIFY sales VARBINARY(4096) NOT NULL');
PREPARE widen FROM @widen;
EXECUTE widen;
SET @widen = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE()
            AND table_name = 'price_changes' AND column_name = 'new_sales' AND character_maximum_length = 4096),
    'DO 0',
    'ALTER TABLE price_changes
        MODIFY new_sales VARBINARY(4096) NOT NULL DEFAULT '''',
        MODIFY old_sales VARBINARY(4096) NOT NULL DEFAULT ''''');
PREPARE widen FROM @widen;
EXECUTE widen;

-- For a product's price at a given time. Both servers build it while writes go on. It is the one step that
-- takes longer with a longer history.
SET @add_index = IF(
    EXISTS (SELECT 1 FROM information_schema.statistics
            WHERE table_schema = DATABASE() AND table_name = 'price_changes' AND index_name = 'by_time'),
    'DO 0',
    'ALTER TABLE price_changes ADD KEY by_time (price_list, product_id, changed_at_ms, revision)');
PREPARE add_index FROM @add_index;
EXECUTE add_index;

-- An index of price_states: a row for each product that has a sale or a scheduled price, with the time of its
-- next boundary, or 2^63 - 1. The sweep adds what is missing, such as the products from before this table.
CREATE TABLE IF NOT EXISTS price_plans (
    price_list VARBINARY(32) NOT NULL,
    product_id VARBINARY(128) NOT NULL,
    version BIGINT NOT NULL,
    due_at_ms BIGINT NOT NULL,
    PRIMARY KEY (price_list, product_id),
    KEY by_due (due_at_ms)
) ENGINE = InnoDB;

-- Batches that were reverted as mistakes. Their changes up to `revision` do not count towards a prior price.
-- An empty list stands for every list.
CREATE TABLE IF NOT EXISTS price_mistakes (
    batch VARBINARY(96) NOT NULL,
    price_list VARBINARY(32) NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (batch, price_list)
) ENGINE = InnoDB;

-- Every change of a price list. A list's last row is its state, and no row is ever deleted. `revision` is
-- that of the change's row in the log, which names no list and no product; it is 0 for a list that the
-- settings added. `currency_since` is the revision that set the currency. '' and 0 mean "none".
CREATE TABLE IF NOT EXISTS price_lists (
    name VARBINARY(32) NOT NULL,
    revision BIGINT NOT NULL,
    currency_since BIGINT NOT NULL,
    deleted BOOLEAN NOT NULL,
    currency VARBINARY(3) NOT NULL,
    private BOOLEAN NOT NULL,
    fallback VARBINARY(32) NOT NULL,
    max_move DECIMAL(19, 4) NOT NULL,
    prior_price_days INT NOT NULL,
    cache_seconds INT NOT NULL,
    changed_at_ms BIGINT NOT NULL,
    source VARBINARY(8) NOT NULL,
    actor VARBINARY(64) NOT NULL,
    reason VARBINARY(200),
    PRIMARY KEY (name, revision)
) ENGINE = InnoDB;

--   lists_nonce        a random number that every change of `price_lists` replaces
--   unlocked_head      the last revision that was committed without its lock and its first delete in Redis
--   unlisted_until_ms  until then, an instance with no row in `price_instances` may be serving from Redis. Schema 1
--                      kept no lapsed rows, so a database that has been used starts with the default longest TTL
SET @add_columns = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'prices_revision' AND column_name = 'lists_nonce'),
    'DO 0',
    CONCAT('ALTER TABLE prices_revision ADD lists_nonce BIGINT NOT NULL DEFAULT 0,
        ADD unlocked_head BIGINT NOT NULL DEFAULT 0,
        ADD unlisted_until_ms BIGINT NOT NULL DEFAULT ',
        IF(EXISTS (SELECT 1 FROM price_states), (UNIX_TIMESTAMP() + 4260) * 1000, 0)));
PREPARE add_columns FROM @add_columns;
EXECUTE add_columns;
