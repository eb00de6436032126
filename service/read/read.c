#include "read/read.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/util.h"

enum { RENEW_AT_PERCENT = 75, NULL_JITTER_SHARE = 6, RECHECKS_PER_TTL = 30 };

int64_t read_path_choose_ttl(const struct read_path *path, struct entry *entry, int64_t wall_now) {
    const struct settings *settings = path->settings;
    int64_t least = 1000 * (entry->price.currency ? settings->ttl_seconds : settings->null_ttl_seconds);
    int64_t ttl = least + random_up_to(entry->price.currency ? 1000 * settings->ttl_jitter_seconds
                                                             : least / NULL_JITTER_SHARE);
    entry->renew_at = wall_now + ttl * RENEW_AT_PERCENT / 100;
    return ttl;
}

/* Redis sees no reads of a price that is served from memory, and would evict it first. So memory has the
 * price looked up in Redis every few minutes. */
static int64_t time_to_recheck(const struct settings *settings, const struct entry *entry) {
    int64_t period = MAX(1000 * settings->ttl_seconds / RECHECKS_PER_TTL, 1000);
    return MIN(entry->renew_at - clock_wall_ms(), period + (int64_t)(entry->key.hash % (uint64_t)period));
}

void read_path_remember(const struct read_path *path, const struct entry *entry, int64_t now) {
    if (entry->stamp > floors_revision(path->coherence->floors) && entry->stamp < REVISION_LIMIT)
        atomic_raise(&path->coherence->highest_stamp, entry->stamp);
    memory_put(path->memory, entry, now + time_to_recheck(path->settings, entry));
}
