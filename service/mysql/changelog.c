#include "mysql/changelog.h"

#include "base/clock.h"
#include "base/random.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

/* Further behind than this, forgetting everything is cheaper than reading. It also bounds the read at start,
 * which is what lets a new instance use the entries that Redis already has. */
enum { MOST_ROWS = 100000 };

enum { EPOCH_GAP = 1000000 };
static const int64_t start_of_2026_ms = 1767225600000;

struct reading {
    struct changelog_tail *tail;
    struct position cursor;
    uint64_t rows, last_revision;
    bool has_counter, read_only;
};

static void read_change(void *context, const struct db_row *row) {
    enum { NONCE, KEY, EPOCH = 3, HEAD, EPOCH_START, LISTS_NONCE, SETTLED, SAME_SERVER, READ_ONLY, REVISION };
    enum { IS_BOUNDARY = REVISION + 5 }; /* after the new price, whose version is the revision */
    struct reading *reading = context;
    struct changelog_tail *tail = reading->tail;
    if (!reading->has_counter) {
        reading->has_counter = true;
        reading->read_only = sql_number(row, READ_ONLY);
        tail->head = (struct position){sql_number(row, EPOCH), sql_number(row, HEAD), 0};
        tail->first = (struct position){tail->head.epoch, sql_number(row, REVISION), sql_number(row, NONCE)};
        tail->follows = tail->first.epoch == reading->cursor.epoch &&
                        tail->first.revision == reading->cursor.revision && reading->cursor.epoch != 0;
        tail->epoch_start = sql_number(row, EPOCH_START);
        tail->lists_nonce = sql_number(row, LISTS_NONCE);
        tail->settled = sql_number(row, SETTLED);
        tail->same_server = sql_number(row, SAME_SERVER);
    }
    if (!row->cells[REVISION])
        return;
    reading->last_revision = sql_number(row, REVISION);
    tail->head.nonce = sql_number(row, NONCE);
    if (reading->rows++ == 0)
        return;
    char storage[KEY_SIZE];
    struct key key;
    uint64_t hash = sql_key(row, KEY, &key, storage) ? key.hash : 0;
    g_array_append_val(tail->hashes, hash);
    if (hash && tail->follows) {
        struct logged_change change = {.key = key_copy(key, tail->texts),
                                       .is_boundary = sql_number(row, IS_BOUNDARY)};
        change.is_damaged = !sql_price(row, REVISION, &change.price);
        change.price = price_copy(change.price, tail->texts);
        g_array_append_val(tail->changes, change);
    }
    size_t slot = list_slot(row->cells[KEY], row->lengths[KEY]);
    tail->lists[slot / 64] |= UINT64_C(1) << slot % 64;
}

void changelog_tail_clear(struct changelog_tail *tail) {
    g_array_unref(tail->hashes);
    g_array_unref(tail->changes);
    g_string_chunk_free(tail->texts);
}

enum db_result changelog_read(struct db *db, struct position cursor, struct changelog_tail *tail) {
    *tail = (struct changelog_tail){.hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    .changes = g_array_new(FALSE, FALSE, sizeof(struct logged_change)),
                                    .texts = g_string_chunk_new(4096)};
    g_autofree char *sql = g_strdup_printf(
        "/* follow */ SELECT nonce, price_list, product_id, "
        "epoch, head, epoch_start, lists_nonce, settled, server = @server, " DB_IS_READ_ONLY ", revision%s"
        " FROM prices_revision LEFT JOIN price_changes FORCE INDEX (PRIMARY) "
        "ON revision >= GREATEST(%" PRIu64 ", epoch_start, head - %d) WHERE id = 1 ORDER BY revision",
        cursor.epoch ? ", changed_at_ms, new_currency, new_price, new_sales, source = '" SOURCE_SCHEDULE "'"
                     : "",
        cursor.revision, MOST_ROWS);
    struct reading reading = {.tail = tail, .cursor = cursor};
    enum db_result result = db_query(db, sql, read_change, &reading);
    if (result == DB_OK && reading.read_only)
        return db_reject_replica(db);
    tail->whole = reading.rows > 0 && reading.last_revision == tail->head.revision &&
                  reading.rows == tail->head.revision - tail->first.revision + 1;
    return result == DB_OK && !reading.has_counter ? DB_REFUSED : result;
}

enum db_result changelog_contradicts(struct db *db, struct position position, bool *contradicts) {
    g_autofree char *sql =
        g_strdup_printf("SELECT %" PRIu64
                        " >= GREATEST(epoch_start, (SELECT MIN(revision) FROM price_changes)) AND NOT EXISTS "
                        "(SELECT 1 FROM price_changes WHERE revision = %" PRIu64 " AND nonce = %" PRIu64
                        ") FROM prices_revision",
                        position.revision, position.revision, position.nonce);
    uint64_t answer = 0;
    enum db_result result = db_query_number(db, sql, &answer);
    *contradicts = answer != 0;
    return result;
}

/* The jump also passes the clock, in microseconds. That keeps versions unique even when everything that saw
 * the lost revisions is gone too. */
enum db_result changelog_start_epoch(struct db *db, uint64_t old_epoch, uint64_t seen) {
    int64_t now = clock_wall_ms();
    uint64_t by_clock = MIN((uint64_t)MAX(now - start_of_2026_ms, 0) * 1000, REVISION_LIMIT / 2);
    uint64_t epoch = random_id();
    g_autofree char *sql = g_strdup_printf(
        "/* epoch */ START TRANSACTION;"
        "UPDATE prices_revision SET head = %d + GREATEST(head, %" PRIu64
        ", COALESCE((SELECT MAX(revision) FROM price_changes), 0)), "
        "epoch_start = head, epoch = %" PRIu64 ", settled = FALSE, server = @server WHERE %" PRIu64
        " IN (0, epoch);"
        "INSERT INTO price_changes (revision, nonce, changed_at_ms, source) "
        "SELECT head, %" PRIu64 ", %" PRId64 ", 'epoch' FROM prices_revision WHERE epoch = %" PRIu64 ";"
        "COMMIT",
        EPOCH_GAP, MAX(seen, by_clock), epoch, old_epoch, random_id(), now, epoch);
    return db_run(db, sql, NULL, NULL);
}

enum db_result changelog_settle(struct db *db, uint64_t epoch) {
    g_autofree char *sql = g_strdup_printf("/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ "
                                           "UPDATE prices_revision SET settled = TRUE WHERE epoch = %" PRIu64,
                                           epoch);
    return db_query(db, sql, NULL, NULL);
}
