#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* For leases and deadlines: it never steps, and it runs on while the machine is suspended. */
static inline int64_t clock_us(void) {
    return clock_read_us(CLOCK_BOOTTIME);
}

static inline int64_t clock_ms(void) {
    return clock_us() / 1000;
}

/* For sales, history and expiry. Consistency never rests on it. */
static inline int64_t clock_wall_ms(void) {
    return clock_read_us(CLOCK_REALTIME) / 1000;
}
