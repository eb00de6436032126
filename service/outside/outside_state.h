/* What the threads that watch for outside edits share. Times are clock_ms(). */
#pragma once

#include "base/settings.h"
#include "coherence/coherence.h"
#include "memory/memory.h"
#include "outside/backlog.h"
#include "outside/redis_calls.h"

enum outside_mode { MODE_STANDBY, MODE_SWEEP, MODE_BINLOG };

struct outside_state {
    const struct settings *settings;
    struct db_server *mysql;
    struct coherence *coherence;
    struct memory *memory;
    struct redis_calls *redis_calls;
    struct backlog *backlog;

    atomic_bool stopping, elected;
    _Atomic enum outside_mode mode;
    _Atomic int64_t heard_at;           /* from the binlog */
    _Atomic int64_t sweep_requested_at; /* the first doubt that no sweep has taken up; 0 if there is none */
    _Atomic int64_t sweeping_for;       /* the doubt that the sweep under way has taken up; likewise */
    _Atomic int64_t swept_from;         /* the start of the last complete sweep */

    pthread_mutex_t mutex; /* guards `rings` */
    pthread_cond_t changed;
    uint64_t wake_ups;
};

/* Wakes every thread, to look at the above again. */
void outside_wake(struct outside_state *state);

/* Returns at once if the bell has rung since the caller's last sleep, which `*heard` keeps track of. */
void outside_sleep(struct outside_state *state, uint64_t *wake_ups_seen, int64_t until);

/* Something may have changed that names no keys: asks for a sweep at full speed. */
void outside_request_sweep(struct outside_state *state, const char *cause);

/* Has the product reconciled or, if too many are waiting, found again by a sweep. Ring afterwards. */
void outside_enqueue(struct outside_state *state, enum lane lane, struct key key, int64_t since);

/* How old an edit that is not yet served can be. 0 on standby. */
int64_t outside_lag_ms(struct outside_state *state);
