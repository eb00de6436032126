#include "maintenance/maintenance.h"

#include "base/clock.h"
#include "mysql/batch_summary.h"
#include "mysql/retention.h"

enum { AUDIT_MS = 5000, PRUNE_MS = 5000, SUMMARY_MS = 2000, MORE_MS = 50, DAY_MS = 86400000 };

/* Returns when to call again. */
static int64_t prune(struct roster *roster, struct db *db) {
    bool more = retention_prune_idempotency_keys(db, DAY_MS);
    int64_t history_days = roster_history_days(roster);
    if (history_days > 0)
        more |= retention_prune_history(db, history_days * DAY_MS);
    return clock_ms() + (more ? MORE_MS : PRUNE_MS);
}

/* Leaves GET /batches little to count itself. Returns when to call again. */
static int64_t count_batches(struct db *db) {
    bool more;
    return (batch_summary_advance(db, &more) == DB_OK && more ? MORE_MS : SUMMARY_MS) + clock_ms();
}

int64_t maintenance_step(void *context, struct db *db, bool elected) {
    struct maintenance *maintenance = context;
    if (clock_ms() >= maintenance->audit_at) {
        if (maintenance->audit_at) /* The first call only starts the clock. */
            audit_sample(&maintenance->audit, db);
        maintenance->audit_at = clock_ms() + AUDIT_MS;
    }
    if (!elected)
        return maintenance->audit_at;
    if (clock_ms() >= maintenance->prune_at)
        maintenance->prune_at = prune(maintenance->audit.coherence->roster, db);
    if (clock_ms() >= maintenance->summary_at)
        maintenance->summary_at = count_batches(db);
    int64_t next_at = MIN(maintenance->prune_at, maintenance->summary_at);
    return MIN(maintenance->audit_at, next_at);
}
