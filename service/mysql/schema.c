#include "mysql/schema.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/settings.h"
#include "base/util.h"
#include "mysql/client/sql.h"

#include <inttypes.h>

EMBED(migration_001, "sql/001_prices.sql");
EMBED(migration_002, "sql/002_lists_plans_and_batches.sql");

static const char *const migrations[] = {migration_001, migration_002};

enum { LATEST = G_N_ELEMENTS(migrations), STARTUP_WAIT_MS = 30000, RETRY_MS = 250, TIMEOUT_S = 600 };
enum { MOST_BLOCKED_MS = 240000, BLOCKED_PAUSE_MS = 3000 };

#define OWN_TABLES "FROM information_schema.tables WHERE table_schema = DATABASE() AND "

static bool refuse(struct db *db, GError **error) {
    return settings_refuse(error, "MySQL: %s", db_error(db));
}

static bool await_server(struct db *db, GError **error) {
    int64_t deadline = clock_ms() + STARTUP_WAIT_MS;
    while (db_query(db, "DO 0", NULL, NULL) != DB_OK) {
        if (!db_may_be_starting(db) || clock_ms() > deadline)
            return refuse(db, error);
        g_usleep(RETRY_MS * 1000UL);
    }
    return true;
}

static bool read_version(struct db *db, uint64_t *version, GError **error) {
    uint64_t foreign = 0;
    uint64_t versioned = 0;
    *version = 0;
    if (db_query_number(
            db, "SELECT COUNT(*) " OWN_TABLES "table_name = 'prices' AND table_comment NOT LIKE 'priced:%'",
            &foreign) != DB_OK ||
        db_query_number(db, "SELECT COUNT(*) " OWN_TABLES "table_name = 'price_schema'", &versioned) !=
            DB_OK ||
        (versioned && db_query_number(db, "SELECT MAX(version) FROM price_schema", version) != DB_OK))
        return refuse(db, error);
    if (foreign)
        return settings_refuse(error,
                               "this database has a table `prices` that priced did not create; nothing was "
                               "changed. Give priced a database of its own");
    return *version <= LATEST ||
           settings_refuse(error,
                           "the schema is at version %" PRIu64 ", and this priced knows "
                           "only up to %d; run a newer release",
                           *version, LATEST);
}

static bool start_log(struct db *db) {
    g_autofree char *sql =
        g_strdup_printf("START TRANSACTION;"
                        "INSERT IGNORE INTO price_changes (revision, nonce, changed_at_ms, source) "
                        "VALUES (0, %" PRIu64 ", %" PRId64 ", 'epoch');"
                        "INSERT IGNORE INTO prices_revision (id, head, epoch, epoch_start, settled, server) "
                        "VALUES (1, 0, %" PRIu64 ", 0, TRUE, @server);"
                        "COMMIT",
                        random_id(), clock_wall_ms(), random_id());
    return db_identify(db) == DB_OK && db_run(db, sql, NULL, NULL) == DB_OK;
}

/* An ALTER waits for every open transaction that has used its table, such as a backup's, and all other
 * statements on the table wait behind it. So it gives up after a second, well within a lease, and tries again
 * later. */
static bool run_migration(struct db *db, const char *migration) {
    g_autofree char *sql = g_strconcat("SET SESSION lock_wait_timeout = 1;", migration, NULL);
    int64_t deadline = clock_ms() + MOST_BLOCKED_MS;
    enum db_result result;
    while ((result = db_run(db, sql, NULL, NULL)) == DB_CONFLICT && clock_ms() < deadline) {
        LOG(LOG_WARN, "the migration waits for a long transaction to end", "cause", db_error(db));
        g_usleep(BLOCKED_PAUSE_MS * 1000UL);
    }
    return result == DB_OK;
}

/* A new log starts once its tables have their last form, since altering the counter would end its epoch. */
static bool apply_after(struct db *db, uint64_t version) {
    LOG(LOG_INFO, "migrating the schema", "version", LOG_NUMBER(LATEST));
    bool ok =
        db_run(db,
               "CREATE TABLE IF NOT EXISTS price_schema (version INT NOT NULL PRIMARY KEY) ENGINE = InnoDB",
               NULL, NULL) == DB_OK;
    for (uint64_t next = version; ok && next < LATEST; next++)
        ok = run_migration(db, migrations[next]);
    g_autofree char *record = g_strdup_printf("INSERT INTO price_schema VALUES (%d)", LATEST);
    return ok && (version > 0 || start_log(db)) && db_run(db, record, NULL, NULL) == DB_OK;
}

/* The lock ends with the session. */
static bool migrate(struct db *db, GError **error) {
    uint64_t locked = 0;
    uint64_t version;
    if (db_query_number(db, "SELECT GET_LOCK(SHA2(CONCAT('priced migrate ', DATABASE()), 256), 300)",
                        &locked) != DB_OK)
        return refuse(db, error);
    if (!locked)
        return settings_refuse(error, "another priced has been migrating this database for five minutes");
    if (!read_version(db, &version, error))
        return false;
    return version == LATEST || apply_after(db, version) || refuse(db, error);
}

bool schema_prepare(struct db_server *server, bool may_migrate, GError **error) {
    struct db *db = db_new(server, TIMEOUT_S, 0);
    uint64_t version = 0;
    bool ok = await_server(db, error) && read_version(db, &version, error);
    if (ok && version < LATEST)
        ok = may_migrate
                 ? migrate(db, error)
                 : settings_refuse(error, "the schema is at version %" PRIu64 " of %d; run `priced migrate`",
                                   version, LATEST);
    db_free(db);
    return ok;
}
