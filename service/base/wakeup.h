/* Lets one thread sleep until a deadline, and any other wake it early. Start from all zeros. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct wakeup {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    unsigned reasons;
};

/* `reasons` are bits of the caller's choosing. If the thread is awake, its next wait returns at once. */
void wakeup_send(struct wakeup *wakeup, unsigned reasons);

/* Sleeps until `until`, by clock_ms(), at the latest. Returns the reasons sent since the last call, or 0. */
unsigned wakeup_wait(struct wakeup *wakeup, int64_t until);
