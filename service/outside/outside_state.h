/* What the threads that look for outside edits share. Times are clock_ms(). */
#pragma once

#include "base/settings.h"
#include "base/wakeup.h"
#include "coherence/redis_calls.h"
#include "outside/backlog.h"

enum outside_mode { MODE_STANDBY, MODE_SWEEP, MODE_BINLOG };
enum { THREAD_RECONCILER, THREAD_BINLOG, THREAD_SWEEP, OUTSIDE_THREADS };

struct outside_state {
    const struct settings *settings;
    struct db_server *mysql;
    struct coherence *coherence;
    struct redis_calls *redis_calls;
    struct backlog *backlog;
    struct wakeup wakeups[OUTSIDE_THREADS];

    atomic_bool stopping, elected;
    _Atomic enum outside_mode mode;
    _Atomic int64_t last_event_at;      /* from the binlog */
    _Atomic int64_t sweep_requested_at; /* the first request that no sweep has taken up; 0 if there is none */
    _Atomic int64_t sweeping_for;       /* the time of the request that the current sweep serves; likewise */
    _Atomic int64_t swept_from;         /* the start of the last complete sweep */
};

/* Wakes every thread, to look at the above again. */
void outside_wake(struct outside_state *state);

/* Asks for a sweep at full speed, because `prices` may have changed and the keys are not known. */
void outside_request_sweep(struct outside_state *state, const char *cause);

/* Adds the product to the backlog or, if that is full, requests a sweep. Call outside_wake() afterwards. */
void outside_enqueue(struct outside_state *state, enum backlog_queue queue, struct key key, int64_t since);

/* How old an edit that is not yet served can be. 0 on standby. */
int64_t outside_lag_ms(struct outside_state *state);
