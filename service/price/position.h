#pragma once

#include <stdint.h>

/* A row of the change log. The nonce tells it from one that got the same revision after a restore. */
struct position {
    uint64_t epoch, revision, nonce;
};

/* Revisions stay far below 2^53, so one above this is damage, not evidence. */
#define REVISION_LIMIT ((uint64_t)1 << 52)
