/* Values into SQL text, and out of rows. */
#pragma once

#include "mysql/client/db.h"

/* A literal for a binary column, quoted if it is plain ASCII and hexadecimal if not. NULL for a NULL `text`.
 */
void sql_append_text(GString *sql, const char *text);

/* X'...', for bytes that may not be UTF-8. */
void sql_append_bytes(GString *sql, const void *bytes, size_t length);

/* 'list','id' */
void sql_append_key(GString *sql, struct key key);

/* currency,price: both NULL for an absent price. */
void sql_append_amount(GString *sql, const struct price *price);

/* Builds a condition on price_list and product_id, one key after another. Start from all zeros. */
struct sql_keys {
    const struct key *previous;
};

/* `key` must live until sql_keys_end(), which needs at least one to have been added. */
void sql_keys_add(struct sql_keys *keys, GString *sql, const struct key *key);
void sql_keys_end(GString *sql);

/* The condition for the rows that sort after "list:id", by list and then id. */
void sql_append_after_key(GString *sql, const char *key);

/* 0 for NULL. */
uint64_t sql_number(const struct db_row *row, unsigned column);

/* From the columns list, id. False if they cannot name a price. */
G_GNUC_WARN_UNUSED_RESULT bool sql_key(const struct db_row *row, unsigned column, struct key *key,
                                       char storage[static KEY_SIZE]);

/* A db_row_fn for rows of list, id. Appends each valid key to a GPtrArray, as a new "list:id". */
void sql_collect_key(void *texts, const struct db_row *row);

/* From the columns currency, price. False for an amount that cannot be served exactly. */
G_GNUC_WARN_UNUSED_RESULT bool sql_amount(const struct db_row *row, unsigned column, struct price *price);

/* From the columns version, time, currency, price, sales, where the last holds the plan. `price` borrows from
 * the row. */
G_GNUC_WARN_UNUSED_RESULT bool sql_price(const struct db_row *row, unsigned column, struct price *price);

#define SQL_STATE_COLUMNS "price_list, product_id, version, updated_at_ms, currency, price, sales"
