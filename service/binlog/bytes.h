/* A cursor over untrusted bytes. A read past the end yields nothing and sets `broken`, which stays set, so a
 * parser checks once, after several reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *at;
    size_t left;
    bool broken;
};

static inline struct bytes bytes_take(struct bytes *from, uint64_t count) {
    if (from->broken || count > from->left) {
        *from = (struct bytes){from->at, 0, true};
        return *from;
    }
    struct bytes taken = {from->at, count, false};
    from->at += count;
    from->left -= count;
    return taken;
}

/* Little-endian, of up to 8 bytes. */
static inline uint64_t bytes_number(struct bytes *from, size_t width) {
    struct bytes digits = bytes_take(from, width);
    uint64_t number = 0;
    while (digits.left > 0)
        number = number << 8 | digits.at[--digits.left];
    return number;
}

/* MySQL's length-encoded integer. */
static inline uint64_t bytes_packed(struct bytes *from) {
    uint64_t first = bytes_number(from, 1);
    return first < 252 ? first : bytes_number(from, first == 252 ? 2 : first == 253 ? 3 : 8);
}

static inline bool bytes_bit(struct bytes bitmap, size_t index) {
    return index / 8 < bitmap.left && (bitmap.at[index / 8] >> index % 8 & 1);
}
