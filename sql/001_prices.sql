-- Every statement may run twice, because DDL commits by itself and a start can be interrupted.
-- Times are milliseconds since 1970, UTC.

-- The table that people may edit. `price` is far wider than any currency needs, so that an amount with too
-- many decimals reaches the CHECK and is refused; a narrow column would round it first.
CREATE TABLE IF NOT EXISTS prices (
    product_id VARBINARY(128) NOT NULL,
    price DECIMAL(33, 18) NOT NULL,
    currency CHAR(3) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
    price_list VARBINARY(32) NOT NULL DEFAULT 'default',
    PRIMARY KEY (product_id, price_list),
    CONSTRAINT ids_are_not_empty CHECK (LENGTH(product_id) > 0 AND LENGTH(price_list) > 0),
    CONSTRAINT price_is_not_negative CHECK (price >= 0),
    CONSTRAINT price_fits_a_known_currency CHECK (CASE
        WHEN currency IN (
            'AED', 'AFN', 'ALL', 'AMD', 'AOA', 'ARS', 'AUD', 'AWG', 'AZN', 'BAM', 'BBD', 'BDT', 'BMD',
            'BND', 'BOB', 'BOV', 'BRL', 'BSD', 'BTN', 'BWP', 'BYN', 'BZD', 'CAD', 'CDF', 'CHE', 'CHF',
            'CHW', 'CNY', 'COP', 'COU', 'CRC', 'CUP', 'CVE', 'CZK', 'DKK', 'DOP', 'DZD', 'EGP', 'ERN',
            'ETB', 'EUR', 'FJD', 'FKP', 'GBP', 'GEL', 'GHS', 'GIP', 'GMD', 'GTQ', 'GYD', 'HKD', 'HNL',
            'HTG', 'HUF', 'IDR', 'ILS', 'INR', 'IRR', 'JMD', 'KES', 'KGS', 'KHR', 'KPW', 'KYD', 'KZT',
            'LAK', 'LBP', 'LKR', 'LRD', 'LSL', 'MAD', 'MDL', 'MGA', 'MKD', 'MMK', 'MNT', 'MOP', 'MRU',
            'MUR', 'MVR', 'MWK', 'MXN', 'MXV', 'MYR', 'MZN', 'NAD', 'NGN', 'NIO', 'NOK', 'NPR', 'NZD',
            'PAB', 'PEN', 'PGK', 'PHP', 'PKR', 'PLN', 'QAR', 'RON', 'RSD', 'RUB', 'SAR', 'SBD', 'SCR',
            'SDG', 'SEK', 'SGD', 'SHP', 'SLE', 'SOS', 'SRD', 'SSP', 'STN', 'SVC', 'SYP', 'SZL', 'THB',
            'TJS', 'TMT', 'TOP', 'TRY', 'TTD', 'TWD', 'TZS', 'UAH', 'USD', 'USN', 'UYU', 'UZS', 'VED',
            'VES', 'WST', 'XAD', 'XCD', 'XCG', 'YER', 'ZAR', 'ZMW', 'ZWG'
        ) THEN price = TRUNCATE(price, 2)
        WHEN currency IN (
            'BIF', 'CLP', 'DJF', 'GNF', 'ISK', 'JPY', 'KMF', 'KRW', 'PYG', 'RWF', 'UGX', 'UYI', 'VND',
            'VUV', 'XAF', 'XOF', 'XPF'
        ) THEN price = TRUNCATE(price, 0)
        WHEN currency IN (
            'BHD', 'IQD', 'JOD', 'KWD', 'LYD', 'OMR', 'TND'
        ) THEN price = TRUNCATE(price, 3)
        WHEN currency IN (
            'CLF', 'UYW'
        ) THEN price = TRUNCATE(price, 4)
        ELSE FALSE
    END = TRUE)
) ENGINE = InnoDB COMMENT = 'priced: current prices';

-- Each product's last logged state, which is what priced serves. A NULL price is a tombstone.
-- `sales` is `price/start/end,...`, sorted, with an open bound left empty.
CREATE TABLE IF NOT EXISTS price_states (
    price_list VARBINARY(32) NOT NULL,
    product_id VARBINARY(128) NOT NULL,
    version BIGINT NOT NULL,
    updated_at_ms BIGINT NOT NULL,
    currency CHAR(3) CHARACTER SET ascii COLLATE ascii_general_ci,
    price DECIMAL(19, 4),
    sales VARBINARY(1024) NOT NULL,
    PRIMARY KEY (price_list, product_id)
) ENGINE = InnoDB;

-- The change log, which is also the history and the feed. `nonce` is random per transaction: it tells a row
-- from another with the same revision after a restore. A row with an empty product id starts an epoch.
CREATE TABLE IF NOT EXISTS price_changes (
    revision BIGINT NOT NULL PRIMARY KEY,
    nonce BIGINT NOT NULL,
    price_list VARBINARY(32) NOT NULL DEFAULT '',
    product_id VARBINARY(128) NOT NULL DEFAULT '',
    changed_at_ms BIGINT NOT NULL,
    new_currency CHAR(3) CHARACTER SET ascii COLLATE ascii_general_ci,
    new_price DECIMAL(19, 4),
    new_sales VARBINARY(1024) NOT NULL DEFAULT '',
    old_version BIGINT NOT NULL DEFAULT 0,
    old_updated_at_ms BIGINT NOT NULL DEFAULT 0,
    old_currency CHAR(3) CHARACTER SET ascii COLLATE ascii_general_ci,
    old_price DECIMAL(19, 4),
    old_sales VARBINARY(1024) NOT NULL DEFAULT '',
    source VARBINARY(8) NOT NULL,
    actor VARBINARY(64) NOT NULL DEFAULT '',
    batch VARBINARY(96),
    KEY by_product (price_list, product_id, revision),
    KEY by_batch (batch, revision)
) ENGINE = InnoDB;

-- The roster: the instances that a write has to wait for.
CREATE TABLE IF NOT EXISTS price_instances (
    id BIGINT NOT NULL PRIMARY KEY,
    name VARBINARY(128) NOT NULL,
    beat BIGINT NOT NULL,
    lease_ms INT NOT NULL,
    epoch BIGINT NOT NULL,
    applied BIGINT NOT NULL
) ENGINE = InnoDB;

-- The outcomes of writes that carried an Idempotency-Key. `head` is the last revision of their transaction.
CREATE TABLE IF NOT EXISTS price_idempotency (
    key_hash BINARY(32) NOT NULL PRIMARY KEY,
    request_hash BINARY(32) NOT NULL,
    created_at_ms BIGINT NOT NULL,
    head BIGINT NOT NULL,
    outcome MEDIUMBLOB NOT NULL,
    KEY by_age (created_at_ms)
) ENGINE = InnoDB;

-- Products that every instance keeps loaded.
CREATE TABLE IF NOT EXISTS price_pins (
    price_list VARBINARY(32) NOT NULL,
    product_id VARBINARY(128) NOT NULL,
    PRIMARY KEY (price_list, product_id)
) ENGINE = InnoDB;

-- Batches that have lost some of their changes to pruning, and so can no longer be reverted.
CREATE TABLE IF NOT EXISTS price_pruned_batches (
    batch VARBINARY(96) NOT NULL PRIMARY KEY
) ENGINE = InnoDB;

-- The counter. Its name sorts last, so a dump restores it last and the epoch that follows sees whole tables.
-- `server` names the MySQL process that the epoch belongs to; `settled` says that older leases have run out.
CREATE TABLE IF NOT EXISTS prices_revision (
    id TINYINT NOT NULL PRIMARY KEY,
    head BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    epoch_start BIGINT NOT NULL,
    settled BOOLEAN NOT NULL,
    server VARBINARY(64) NOT NULL
) ENGINE = InnoDB;
