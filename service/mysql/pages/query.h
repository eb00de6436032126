/* What the queries behind mysql/pages.h share. */
#pragma once

#include "mysql/client/sql.h"
#include "mysql/pages.h"

/* Every page starts with this statement, since a demoted primary would answer with a log that has stopped. */
#define HEAD_QUERY                                                     \
    "SELECT revision, nonce, " DB_IS_READ_ONLY                         \
    ", server = @server FROM prices_revision LEFT JOIN price_changes " \
    "ON revision = head WHERE id = 1;"

#define SELECT_CHANGES                                                                                    \
    "SELECT nonce, price_list, product_id, revision, changed_at_ms, new_currency, new_price, new_sales, " \
    "old_version, old_updated_at_ms, old_currency, old_price, old_sales, source, actor, batch, reason, "  \
    "forced "                                                                                             \
    "FROM price_changes "

enum change_column { NONCE, KEY, NEW = 3, OLD = 8, SOURCE = 13, ACTOR, BATCH, REASON, FORCED };

struct page_query {
    struct page *page;
    db_row_fn *on_row; /* for the statements after HEAD_QUERY, with this struct as its context */
    struct cursor start, head, head_after;
    bool found_start, found_seen; /* the log still has the two rows that `start` names */
    bool read_only, same_server, damaged;
};

/* `sql` starts with HEAD_QUERY. */
enum db_result page_query_run(struct db *db, const char *sql, struct page_query *query);

/* For a damaged row. The page then fails, since leaving the row out would pass for a complete answer. */
void page_query_fail(struct page_query *query, const char *id);

/* Adds a row of SELECT_CHANGES to the page. */
void page_take_change(void *context, const struct db_row *row);

/* Adds a row of SQL_STATE_COLUMNS to the page. */
void page_take_price(void *context, const struct db_row *row);

void page_append_nonce_query(GString *sql, uint64_t revision);

static inline struct cursor head_cursor(const struct db_row *row) {
    return (struct cursor){.revision = sql_number(row, 0), .nonce = sql_number(row, 1)};
}

static inline struct cursor change_cursor(const struct db_row *row) {
    return (struct cursor){.revision = sql_number(row, NEW), .nonce = sql_number(row, NONCE)};
}

/* Queries ask for one row more than the page takes. */
static inline bool page_has_room(struct page *page) {
    page->has_more = page->count == page->limit;
    return !page->has_more;
}

static inline bool page_query_is_gone(const struct page_query *query) {
    return (query->start.nonce && !query->found_start) || (query->start.seen_nonce && !query->found_seen);
}

static inline void cursor_set_seen(struct cursor *cursor, uint64_t revision, uint64_t nonce) {
    cursor->seen_revision = revision > cursor->revision ? revision : 0;
    cursor->seen_nonce = revision > cursor->revision ? nonce : 0;
}
