#include "read/expiry.h"

#include "base/random.h"

enum { SOFT_PERCENT = 75, NULL_JITTER_SHARE = 6, RECHECKS_PER_TTL = 30 };

int64_t expiry_assign(const struct settings *settings, struct entry *entry, int64_t wall_now) {
    int64_t least = 1000 * (entry->price.currency ? settings->ttl_seconds : settings->null_ttl_seconds);
    int64_t ttl = least + random_up_to(entry->price.currency ? 1000 * settings->ttl_jitter_seconds
                                                             : least / NULL_JITTER_SHARE);
    entry->renew_at = wall_now + ttl * SOFT_PERCENT / 100;
    return ttl;
}

/* Redis sees no reads of a price that is hot in memory, and would evict it first. The recheck is that read.
 */
int64_t expiry_recheck_in(const struct settings *settings, const struct entry *entry, int64_t wall_now) {
    int64_t period = MAX(1000 * settings->ttl_seconds / RECHECKS_PER_TTL, 1000);
    return MIN(entry->renew_at - wall_now, period + (int64_t)(entry->key.hash % (uint64_t)period));
}
