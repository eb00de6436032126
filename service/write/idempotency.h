/* The outcome of a write as it is stored under its idempotency key. */
#pragma once

#include "write/write.h"

/* `changes` is the number in the whole transaction, which resolves the versions that are not yet known. */
const char *idempotency_encode(const struct write *write, size_t changes, GStringChunk *storage);

/* Gives the write the results of its first attempt. False if the text does not fit the write. */
G_GNUC_WARN_UNUSED_RESULT bool idempotency_replay(struct write *write);
