#include "base/random.h"

#include <glib.h>
#include <sodium.h>

enum { IDS_PER_SYSTEM_CALL = 32 };

uint64_t random_id(void) {
    static _Thread_local uint64_t stock[IDS_PER_SYSTEM_CALL];
    static _Thread_local size_t left;
    if (left == 0) {
        randombytes_buf(stock, sizeof stock);
        left = G_N_ELEMENTS(stock);
    }
    return (stock[--left] >> 11) | 1;
}

int64_t random_up_to(int64_t bound) {
    return (int64_t)((random_id() >> 1) % (uint64_t)(bound + 1));
}
