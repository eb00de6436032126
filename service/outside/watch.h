/* What the threads that watch for outside edits share. Times are clock_ms(). */
#pragma once

#include "base/settings.h"
#include "coherence/coherence.h"
#include "outside/backlog.h"
#include "outside/errands.h"
#include "read/memory.h"

enum outside_mode { MODE_STANDBY, MODE_SWEEP, MODE_BINLOG };

struct watch {
    const struct settings *settings;
    struct db_server *mysql;
    struct coherence *coherence;
    struct memory *memory;
    struct errands *errands;
    struct backlog *backlog;

    atomic_bool stopping, elected;
    _Atomic enum outside_mode mode;
    _Atomic int64_t heard_at;     /* from the binlog */
    _Atomic int64_t doubted_at;   /* the first doubt that no sweep has taken up; 0 if there is none */
    _Atomic int64_t clearing_for; /* the doubt that the sweep under way has taken up; likewise */
    _Atomic int64_t swept_from;   /* the start of the last complete sweep */

    pthread_mutex_t mutex; /* guards `rings` */
    pthread_cond_t bell;
    uint64_t rings;
};

/* Wakes every thread, to look at the above again. */
void watch_ring(struct watch *watch);

/* Returns at once if the bell has rung since the caller's last sleep, which `*heard` keeps track of. */
void watch_sleep(struct watch *watch, uint64_t *heard, int64_t until);

/* Something may have changed that names no keys: asks for a sweep at full speed. */
void watch_doubt(struct watch *watch, const char *cause);

/* Has the product reconciled or, if too many are waiting, found again by a sweep. Ring afterwards. */
void watch_suspect(struct watch *watch, enum lane lane, struct key key, int64_t since);

/* How old an edit that is not yet served can be. 0 on standby. */
int64_t watch_lag_ms(struct watch *watch);
