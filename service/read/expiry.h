/* How long copies live. None of this bears on staleness, which the floors decide. */
#pragma once

#include "base/settings.h"
#include "price/entry.h"

/* Sets the soft expiry of an entry that was just loaded, and returns its TTL in Redis. */
int64_t expiry_assign(const struct settings *settings, struct entry *entry, int64_t wall_now);

/* How long memory may go before it makes sure that Redis still has the entry. */
int64_t expiry_recheck_in(const struct settings *settings, const struct entry *entry, int64_t wall_now);
