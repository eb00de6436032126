#include "mysql/retention.h"

#include "base/clock.h"
#include "mysql/batches.h"
#include "mysql/client/sql.h"
#include "mysql/idempotency.h"

#include <inttypes.h>

enum { CHUNK = 1000 };

/* Age is measured by the earlier of our clock and the server's, so that one which has jumped ahead deletes
 * nothing. */
static char *older_than(const char *column, int64_t age_ms) {
    return g_strdup_printf("%s < LEAST(%" PRId64 ", UNIX_TIMESTAMP() * 1000) - %" PRId64, column,
                           clock_wall_ms(), age_ms);
}

bool retention_prune_idempotency_keys(struct db *db, int64_t age_ms) {
    g_autofree char *old = older_than("created_at_ms", age_ms);
    return idempotency_prune(db, old, CHUNK);
}

struct expired {
    size_t count;
    uint64_t last;
    bool ended;
};

/* Times come from several clocks and need not rise with the revision, so the first row that is too young ends
 * the chunk. */
static void add_change(void *context, const struct db_row *row) {
    struct expired *expired = context;
    expired->ended |= !sql_number(row, 1);
    if (expired->ended)
        return;
    expired->last = sql_number(row, 0);
    expired->count++;
}

bool retention_prune_history(struct db *db, int64_t age_ms) {
    g_autofree char *old = older_than("changed_at_ms", age_ms);
    g_autofree char *query =
        g_strdup_printf("/* prune */ SELECT revision, %s FROM price_changes WHERE revision < "
                        "(SELECT head FROM prices_revision WHERE id = 1) ORDER BY revision LIMIT %d",
                        old, CHUNK);
    struct expired expired = {0};
    if (db_query(db, query, add_change, &expired) != DB_OK || expired.count == 0 ||
        batches_note_pruning(db, expired.last + 1) != DB_OK)
        return false;
    g_autofree char *sql =
        g_strdup_printf("/* prune */ DELETE FROM price_changes WHERE revision <= %" PRIu64, expired.last);
    return db_run(db, sql, NULL, NULL) == DB_OK && expired.count == CHUNK;
}
