#include "mysql/pages.h"

#include "base/log.h"
#include "base/text.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

enum { FEED_STRETCH = 2000 }; /* revisions */

/* Every page starts with this statement, since a demoted primary would answer with a log that has stopped. */
#define HEAD_QUERY                                                     \
    "SELECT revision, nonce, " DB_IS_READ_ONLY                         \
    ", server = @server FROM prices_revision LEFT JOIN price_changes " \
    "ON revision = head WHERE id = 1;"

#define SELECT_CHANGES                                                                                    \
    "SELECT nonce, price_list, product_id, revision, changed_at_ms, new_currency, new_price, new_sales, " \
    "old_version, old_updated_at_ms, old_currency, old_price, old_sales, source, actor, batch "           \
    "FROM price_changes "

enum change_column { NONCE, KEY, NEW = 3, OLD = 8, SOURCE = 13, ACTOR, BATCH };

struct reading {
    struct page *page;
    db_row_fn *on_row;
    struct cursor start, head, head_after;
    bool read_only, same_server, found_start, found_seen, damaged;
};

static struct cursor head_of(const struct db_row *row) {
    return (struct cursor){.revision = sql_number(row, 0), .nonce = sql_number(row, 1)};
}

static void read_row(void *context, const struct db_row *row) {
    struct reading *reading = context;
    if (row->statement > 0) {
        reading->on_row(reading, row);
        return;
    }
    reading->head = head_of(row);
    reading->read_only = sql_number(row, 2);
    reading->same_server = sql_number(row, 3);
}

static enum db_result run(struct db *db, const char *sql, struct reading *reading) {
    reading->start = reading->page->cursor;
    reading->page->count = 0;
    reading->page->has_more = reading->page->gone = false;
    enum db_result result = db_query(db, sql, read_row, reading);
    if (result == DB_OK && reading->read_only)
        return db_reject_replica(db);
    if (result == DB_OK && !reading->same_server && db_is_shared(db)) { /* One node of several may lag. */
        db_leave_other_server(db);
        return DB_DOWN;
    }
    /* The log has no last row only in the middle of a restore. */
    return result == DB_OK && (!reading->head.nonce || reading->damaged) ? DB_REFUSED : result;
}

/* The page then fails: leaving the row out would pass for a complete answer. */
static void note_damage(struct reading *reading, const char *id) {
    LOG(LOG_ERROR, "a row of price_changes or price_states is damaged", "product", id);
    reading->damaged = true;
}

/* Queries ask for one row more than the page takes. */
static bool has_room(struct page *page) {
    page->has_more = page->count == page->limit;
    return !page->has_more;
}

static struct cursor cursor_of(const struct db_row *row) {
    return (struct cursor){.revision = sql_number(row, NEW), .nonce = sql_number(row, NONCE)};
}

static void take_change(void *context, const struct db_row *row) {
    struct page *page = ((struct reading *)context)->page;
    if (!has_room(page))
        return;
    page->cursor = cursor_of(row);
    char storage[KEY_SIZE];
    struct price_change change = {.author = {row->cells[SOURCE], row->cells[ACTOR], row->cells[BATCH]}};
    if (sql_key(row, KEY, &change.key, storage) && sql_price(row, NEW, &change.after) &&
        sql_price(row, OLD, &change.before)) {
        page->count++;
        page->on_change(page->context, &change);
    } else {
        note_damage(context, row->cells[KEY + 1]);
    }
}

enum db_result pages_read_head(struct db *db, struct page *page) {
    struct reading reading = {.page = page};
    enum db_result result = run(db, "/* feed */ " HEAD_QUERY "DO 0", &reading);
    page->cursor = reading.head;
    return result;
}

static void append_nonce_query(GString *sql, uint64_t revision) {
    g_string_append_printf(sql, ";SELECT nonce FROM price_changes WHERE revision = %" PRIu64, revision);
}

static bool is_gone(const struct reading *reading) {
    return (reading->start.nonce && !reading->found_start) ||
           (reading->start.seen_nonce && !reading->found_seen);
}

static void note_seen(struct cursor *cursor, uint64_t revision, uint64_t nonce) {
    cursor->seen_revision = revision > cursor->revision ? revision : 0;
    cursor->seen_nonce = revision > cursor->revision ? nonce : 0;
}

static void take_feed_row(void *context, const struct db_row *row) {
    enum { SEEN = 5 };
    struct reading *reading = context;
    if (row->statement == SEEN) {
        reading->found_seen = sql_number(row, 0) == reading->start.seen_nonce;
        return;
    }
    struct cursor here = cursor_of(row);
    if (reading->start.nonce && here.revision == reading->start.revision)
        reading->found_start = here.nonce == reading->start.nonce;
    else if (g_str_equal(row->cells[KEY], reading->page->list))
        take_change(reading, row);
    else if (!reading->page->has_more)
        reading->page->cursor = here;
}

/* The cursor's own row comes in the same statement as the page, so no pruning can fall between the two. The
 * stretch's last row comes too, whatever its list, to carry the cursor past what belongs to others. */
enum db_result pages_read_feed(struct db *db, struct page *page) {
    uint64_t from = page->cursor.revision;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(
        sql,
        "/* feed */ " HEAD_QUERY "SET @from = %" PRIu64 ";"
        "SET @reach = %d + (SELECT MIN(revision) FROM price_changes WHERE revision > @from);"
        "SET @last = COALESCE((SELECT MAX(revision) FROM price_changes WHERE revision <= @reach), "
        "@from);" SELECT_CHANGES "FORCE INDEX (PRIMARY) WHERE revision BETWEEN @from AND @last "
        "AND (revision IN (@from, @last) OR price_list = ",
        from, FEED_STRETCH);
    sql_append_text(sql, page->list);
    g_string_append_printf(sql, ") ORDER BY revision LIMIT %u", page->limit + 2);
    if (page->cursor.seen_nonce)
        append_nonce_query(sql, page->cursor.seen_revision);
    struct reading reading = {.page = page, .on_row = take_feed_row};
    enum db_result result = run(db, sql->str, &reading);
    page->gone = is_gone(&reading);
    note_seen(&page->cursor, reading.start.seen_revision, reading.start.seen_nonce);
    page->has_more |= page->cursor.revision < reading.head.revision;
    return result;
}

enum db_result pages_read_history(struct db *db, struct page *page, const char *id) {
    g_autoptr(GString) sql = g_string_new("/* history */ " HEAD_QUERY SELECT_CHANGES
                                          "FORCE INDEX (by_product) WHERE price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND product_id = ");
    sql_append_text(sql, id);
    g_string_append_printf(sql, " AND revision < %" PRIu64 " ORDER BY revision DESC LIMIT %u",
                           page->cursor.nonce ? page->cursor.revision : REVISION_LIMIT, page->limit + 1);
    return run(db, sql->str, &(struct reading){.page = page, .on_row = take_change});
}

static void take_price(void *context, const struct db_row *row) {
    enum { PRICES = 1, START, SEEN, HEAD_AFTER };
    struct reading *reading = context;
    struct page *page = reading->page;
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (row->statement == START) {
        reading->found_start = sql_number(row, 0) == reading->start.nonce;
    } else if (row->statement == SEEN) {
        reading->found_seen = sql_number(row, 0) == reading->start.seen_nonce;
    } else if (row->statement == HEAD_AFTER) {
        reading->head_after = head_of(row);
    } else if (!sql_key(row, 0, &key, storage) || !sql_price(row, 2, &price)) {
        note_damage(reading, row->cells[1]);
    } else if (has_room(page)) {
        page->count++;
        page->on_price(page->context, key, &price);
    }
}

enum db_result pages_read_prices(struct db *db, struct page *page, const char *after_id) {
    g_autoptr(GString) sql = g_string_new("/* listing */ " HEAD_QUERY "SELECT " SQL_STATE_COLUMNS
                                          " FROM price_states WHERE price IS NOT NULL AND price_list = ");
    sql_append_text(sql, page->list);
    TEXT_APPEND(sql, " AND product_id > ");
    sql_append_text(sql, after_id);
    g_string_append_printf(sql, " ORDER BY product_id LIMIT %u", page->limit + 1);
    append_nonce_query(sql, page->cursor.revision);
    append_nonce_query(sql, page->cursor.seen_revision);
    TEXT_APPEND(sql, ";" HEAD_QUERY "DO 0");
    struct reading reading = {.page = page, .on_row = take_price};
    enum db_result result = run(db, sql->str, &reading);
    page->gone = is_gone(&reading);
    if (!page->cursor.nonce)
        page->cursor = reading.head;
    note_seen(&page->cursor, reading.head_after.revision, reading.head_after.nonce);
    return result;
}
