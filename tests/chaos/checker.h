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

// A request, or one product's share of a bulk request.
struct event {
    int64_t began, ended; // microseconds, by the clients' one clock
    uint64_t version;     // as answered; 0 if the answer names none
    uint32_t price;       // likewise
    uint32_t write;       // names the write; 0 for a read or a DELETE
    uint16_t product;
    uint8_t instance, kind;
};

// A row of the log.
struct change {
    uint64_t version;
    uint32_t price; // 0: deleted
    uint32_t write; // 0: by some DELETE
};

enum violation {
    VIOLATION_NONE,
    VIOLATION_STALE_READ,
    VIOLATION_LOST_WRITE,
    VIOLATION_REFUSED_WRITE_STANDS,
    VIOLATION_INVENTED,
    VIOLATION_OUT_OF_ORDER,
};

struct verdict {
    enum violation violation;
    struct event culprit;
    size_t excused; // reads that bind no later read, since something slow overlapped them
};

// `events` (struct event) gets sorted; `log` (struct change) is in order. Promise 1 and the fate of every
// write are always checked, and with `linearizable` promise 2 as well.
struct verdict checker_judge(GArray *events, const GArray *log, bool linearizable);

const char *checker_describe(enum violation violation);
