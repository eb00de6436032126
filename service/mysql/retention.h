/* Deletes what is no longer kept, one small transaction a call. Each returns whether more may be due. */
#pragma once

#include "mysql/client/db.h"

bool retention_prune_idempotency_keys(struct db *db, int64_t age_ms);

/* The log keeps its newest row and gets no gap, since an instance would take either loss for a restore. */
bool retention_prune_history(struct db *db, int64_t age_ms);
