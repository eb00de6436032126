// Judges what the clients saw of one product against the change log that MySQL ended with.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { SLOW_US = 250000 }; // promise 2 holds while nothing takes this long

enum event_kind {
    EVENT_READ,
    EVENT_LAST_READ, // made once everything had settled
    EVENT_ACKNOWLEDGED,
    EVENT_REFUSED,
    EVENT_UNKNOWN, // a write that may stand
};

// A request, or one product's share of a bulk request. Amounts are in cents, and 0 stands for none.
struct event {
    int64_t began, ended; // microseconds of Unix time, by the clients' one clock
    int64_t scheduled_at; // of the price that a write schedules, in milliseconds; or 0
    uint64_t version;     // as answered; 0 if the answer names none
    uint32_t price;       // likewise
    uint32_t prior;       // likewise, for a read
    uint32_t write;       // names the write; 0 for a read or a DELETE
    uint16_t product;
    uint8_t instance, kind;
};

// A row of the log. Its plan has one sale and one scheduled price at most. Times are in milliseconds.
struct change {
    uint64_t version;
    uint32_t price; // the regular one; 0: deleted
    uint32_t write; // 0: by some DELETE, or a boundary
    int64_t at;
    bool is_boundary;
    uint32_t sale, scheduled;
    int64_t sale_starts_at, sale_ends_at, scheduled_at;
};

enum violation {
    VIOLATION_NONE,
    VIOLATION_STALE_READ,
    VIOLATION_LOST_WRITE,
    VIOLATION_REFUSED_WRITE_STANDS,
    VIOLATION_INVENTED,
    VIOLATION_OUT_OF_ORDER,
    VIOLATION_WRONG_PRIOR,
    VIOLATION_BOUNDARY,
};

struct verdict {
    enum violation violation;
    struct event culprit;
    size_t excused; // reads that bind no later read, since something slow overlapped them
};

// `events` (struct event) gets sorted; `log` (struct change) is in order, and all its boundaries have passed.
// Promise 2 is checked only with `linearizable`, and everything else always.
struct verdict checker_judge(GArray *events, const GArray *log, bool linearizable);

const char *checker_describe(enum violation violation);
