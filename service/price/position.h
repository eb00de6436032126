#pragma once

#include <stdint.h>

/* Names a row of the change log. After MySQL is restored from a backup, another row may get the same
 * revision; the random nonce tells the two apart. */
struct position {
    uint64_t epoch, revision, nonce;
};

/* Revisions stay far below 2^53, so a value above this is corrupt and must not be trusted. */
#define REVISION_LIMIT ((uint64_t)1 << 52)
