#include "mysql/retention.h"

#include "base/clock.h"
#include "mysql/batches.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

enum { BATCH = 1000 };

/* By the earlier of two clocks, so that one which has jumped ahead deletes nothing. */
static char *older_than(const char *column, int64_t age_ms) {
    return g_strdup_printf("%s < LEAST(%" PRId64 ", UNIX_TIMESTAMP() * 1000) - %" PRId64, column,
                           clock_wall_ms(), age_ms);
}

struct victims {
    GString *sql;
    size_t count;
    uint64_t last;
    bool ended;
};

static void add_receipt(void *context, const struct db_row *row) {
    struct victims *victims = context;
    g_string_append_c(victims->sql, victims->count++ ? ',' : '(');
    sql_append_bytes(victims->sql, row->cells[0], row->lengths[0]);
}

/* Deleting by primary key locks no range in which a write would insert. */
bool retention_prune_idempotency_keys(struct db *db, int64_t age_ms) {
    g_autofree char *old = older_than("created_at_ms", age_ms);
    g_autofree char *query =
        g_strdup_printf("/* prune */ SELECT key_hash FROM price_idempotency WHERE %s LIMIT %d", old, BATCH);
    g_autoptr(GString) sql = g_string_new("/* prune */ DELETE price_idempotency FROM price_idempotency "
                                          "FORCE INDEX (PRIMARY) WHERE key_hash IN ");
    struct victims victims = {.sql = sql};
    if (db_query(db, query, add_receipt, &victims) != DB_OK || victims.count == 0)
        return false;
    g_string_append_printf(sql, ") AND %s", old);
    return db_run(db, sql->str, NULL, NULL) == DB_OK && victims.count == BATCH;
}

/* Times come from several clocks and need not rise with the revision, so the first young row ends it. */
static void add_change(void *context, const struct db_row *row) {
    struct victims *victims = context;
    victims->ended |= !sql_number(row, 1);
    if (victims->ended)
        return;
    victims->last = sql_number(row, 0);
    victims->count++;
}

bool retention_prune_history(struct db *db, int64_t age_ms) {
    g_autofree char *old = older_than("changed_at_ms", age_ms);
    g_autofree char *query =
        g_strdup_printf("/* prune */ SELECT revision, %s FROM price_changes WHERE revision < "
                        "(SELECT head FROM prices_revision WHERE id = 1) ORDER BY revision LIMIT %d",
                        old, BATCH);
    struct victims victims = {0};
    if (db_query(db, query, add_change, &victims) != DB_OK || victims.count == 0 ||
        batches_note_pruning(db, victims.last + 1) != DB_OK)
        return false;
    g_autofree char *sql =
        g_strdup_printf("/* prune */ DELETE FROM price_changes WHERE revision <= %" PRIu64, victims.last);
    return db_run(db, sql, NULL, NULL) == DB_OK && victims.count == BATCH;
}
