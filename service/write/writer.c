#include "write/writer.h"

#include "base/clock.h"
#include "base/util.h"
#include "coherence/heartbeat.h"
#include "write/commit.h"
#include "write/list_commit.h"
#include "write/row_wait.h"
#include "write/write_locks.h"

enum {
    RETRY_MS = 25, /* waits are also polled, since the message that ends one may be lost */
    RENEW_MS = 1000,
    LOCK_TIMEOUT_MS = 6000, /* outlasts a dead writer's Redis lock and a frozen one's row locks */
    UNLOCK_TIMEOUT_MS = 3000,
    INSTANCES_TIMEOUT_MS = 4000, /* for the roster, or for an instance that has to confirm a write itself */
    MOST_WRITES_PER_JOB = 256,
    MOST_PRODUCTS = 32768,
};

enum stage { LOCKING, COMMITTING, AWAITING_ROW, AWAITING_INSTANCES, UNLOCKING };

/* One pass through the steps. Writes of the same single product share a job until it has its lock, so a hot
 * product is not limited to one write for each commit. */
struct job {
    struct writer *writer;
    GPtrArray *writes;
    struct write_locks locks;
    enum stage stage;
    bool joinable, has_waited;
    bool without_redis; /* step 1 failed, so step 5 is expected to */
    bool retry_due;     /* nothing is in flight, and the next tick repeats the stage */
    bool woken;         /* a lock came free while Redis was being asked for it */
    struct row_wait row_wait;
    unsigned row_waits;
    int64_t stage_at, renewed_at;
    struct position head;
    int64_t committed_at, leases_end_at;
    int64_t awaited_until; /* the end of the last lease that it was waiting for */
    GList link;
    struct db_call call;
};

struct writer {
    const struct write_path *path;
    struct steps *steps;
    struct pubsub *pubsub;
    GHashTable *joinable; /* by key */
    struct watchdog *watchdog;
    GQueue jobs;
    struct row_poller row_poller;
    struct event *tick;
    atomic_size_t products; /* in the writes that have not been answered */
};

static void lock(struct job *job);
static void commit(struct job *job);
static void announce(struct job *job);
static bool unlock_if_applied(struct job *job);
static void unlock(struct job *job);
static void await_row(struct job *job, struct write *write);

static struct write *write_at(const struct job *job, unsigned index) {
    return job->writes->pdata[index];
}

static void close_to_joiners(struct job *job) {
    if (job->joinable)
        g_hash_table_remove(job->writer->joinable, &job->locks.items[0].key);
    job->joinable = false;
}

static void enter(struct job *job, enum stage stage) {
    close_to_joiners(job);
    job->retry_due = false;
    job->stage = stage;
    job->stage_at = clock_ms();
}

static bool timed_out(const struct job *job) {
    return clock_ms() - job->locks.started_at >= LOCK_TIMEOUT_MS;
}

static void replace_results(struct job *job, enum write_result old, enum write_result new) {
    for (unsigned i = 0; i < job->writes->len; i++)
        if (write_at(job, i)->result == old)
            write_at(job, i)->result = new;
}

static bool has_result(const struct job *job, enum write_result result) {
    for (unsigned i = 0; i < job->writes->len; i++)
        if (write_at(job, i)->result == result)
            return true;
    return false;
}

/* Step 1 deleted the entries from Redis. A price that did not change is still valid in memory, so its next
 * hit has to refresh it, which puts it back in Redis. */
static void mark_due(const struct job *job) {
    for (size_t i = 0; i < job->locks.count; i++)
        memory_mark_due(job->writer->path->memory, job->locks.items[i].key);
}

static void on_answer(struct task *task) {
    struct write *write = CONTAINER_OF(task, struct write, internal.task);
    write->done(write);
}

static void answer(struct write *write) {
    enum write_result result = write->result;
    metric_add(result == WRITE_OK           ? METRIC_WRITES_OK
               : result <= WRITE_KEY_REUSED ? METRIC_WRITES_REJECTED
               : result == WRITE_UNKNOWN    ? METRIC_WRITES_UNKNOWN
                                            : METRIC_WRITES_UNAVAILABLE,
               !write->dry_run);
    metric_add(METRIC_QUEUE_WRITES, -(int64_t)write->count);
    write->internal.writer->products -= write->count;
    loop_post(write->origin, &write->internal.task, on_answer);
}

static void finish(struct job *job) {
    for (unsigned i = 0; i < job->writes->len; i++)
        answer(write_at(job, i));
    g_queue_unlink(&job->writer->jobs, &job->link);
    g_ptr_array_unref(job->writes);
    write_locks_clear(&job->locks);
    g_free(job);
}

static void on_released(struct write_locks *locks, enum write_locks_result result) {
    (void)result; /* The locks run out by themselves. */
    finish(CONTAINER_OF(locks, struct job, locks));
}

/* Ends a job that has committed nothing. */
static void refuse(struct job *job, enum write_result result) {
    replace_results(job, WRITE_PENDING, result);
    enter(job, UNLOCKING);
    write_locks_release(&job->locks, on_released);
}

/* Admission. A dry run needs no lock, and goes straight to MySQL. */

static void on_submitted(struct task *task) {
    struct write *write = CONTAINER_OF(task, struct write, internal.task);
    struct writer *writer = write->internal.writer;
    struct job *job = write->count == 1 ? g_hash_table_lookup(writer->joinable, &write->edits[0].key) : NULL;
    if (job) {
        g_ptr_array_add(job->writes, write);
        if (job->writes->len == MOST_WRITES_PER_JOB)
            close_to_joiners(job);
        return;
    }
    job = g_new(struct job, 1);
    *job = (struct job){.writer = writer,
                        .writes = g_ptr_array_new(),
                        .joinable = write->count == 1 && !write->list.edit,
                        .renewed_at = clock_ms()};
    g_ptr_array_add(job->writes, write);
    write_locks_init(&job->locks, writer->steps, write->edits, write->count);
    if (job->joinable)
        g_hash_table_insert(writer->joinable, &job->locks.items[0].key, job);
    if (writer->jobs.length == 0)
        timer_start(writer->tick, RETRY_MS);
    queue_push(&writer->jobs, &job->link, job);
    lock(job);
}

static enum db_result run_dry(struct db_call *call, struct db *db) {
    struct write *write = CONTAINER_OF(call, struct write, internal.dry_run);
    commit_writes(write->internal.writer->path->coherence, db, &write, 1);
    return DB_OK;
}

static void on_dry_run(struct db_call *call) {
    struct write *write = CONTAINER_OF(call, struct write, internal.dry_run);
    if (write->result == WRITE_PENDING)
        write->result = WRITE_OVERLOADED;
    answer(write);
}

void writer_submit(struct writer *writer, struct write *write) {
    struct db_pool *pool = write->dry_run ? writer->path->queries : writer->path->commits;
    write->internal.writer = writer;
    write->result = WRITE_PENDING;
    write->replayed = false;
    write->commit.at = write->commit.leases_end_at = 0;
    metric_add(METRIC_QUEUE_WRITES, (int64_t)write->count);
    writer->products += write->count;
    struct coherence *coherence = writer->path->coherence;
    if (coherence_mysql_is_down(coherence)) {
        /* Taking the lock would delete the entry, and nothing could load it again. */
        write->result = WRITE_NO_MYSQL;
        answer(write);
    } else if (!write->dry_run && (coherence->writes_blocked ||
                                   (coherence->witness_failing && roster_needs_redis(coherence->roster)))) {
        /* It could be committed, but never confirmed. */
        write->result = coherence->writes_blocked ? WRITE_OTHER_REDIS : WRITE_NO_REDIS;
        answer(write);
    } else if (writer->products > MOST_PRODUCTS || db_pool_is_congested(pool)) {
        metric_add(METRIC_SHED, 1);
        write->result = WRITE_OVERLOADED;
        answer(write);
    } else if (write->dry_run) {
        write->internal.dry_run =
            (struct db_call){.pool = pool, .origin = write->origin, .run = run_dry, .done = on_dry_run};
        db_call_send(&write->internal.dry_run);
    } else {
        loop_post(writer->path->core, &write->internal.task, on_submitted);
    }
}

/* Step 1: take the Redis locks, which deletes the entries. */

static void on_lock_answer(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    struct coherence *coherence = job->writer->path->coherence;
    job->without_redis = result == WRITE_LOCKS_FAILED || coherence->witness_failing;
    if (result == WRITE_LOCKS_DONE ||
        (result == WRITE_LOCKS_FAILED && !roster_needs_redis(coherence->roster))) {
        commit(job);
    } else if (result == WRITE_LOCKS_FAILED || timed_out(job)) {
        refuse(job, result == WRITE_LOCKS_FAILED ? WRITE_NO_REDIS : WRITE_BUSY);
    } else {
        metric_add(METRIC_WRITE_LOCK_WAITS, !job->has_waited);
        job->has_waited = true;
        job->retry_due = !job->woken;
        job->woken = false;
        if (!job->retry_due)
            lock(job);
    }
}

static void lock(struct job *job) {
    job->retry_due = false;
    write_locks_acquire(&job->locks, on_lock_answer);
}

void writer_note_unlock(struct writer *writer, struct key key) {
    for (const GList *link = writer->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (job->stage != LOCKING || !write_locks_awaits(&job->locks, key))
            continue;
        if (job->retry_due)
            lock(job);
        else
            job->woken = true;
    }
}

/* Step 2: commit, in one transaction with the other jobs that are ready. */

static void run_commits(struct db_call *const *calls, size_t count, struct db *db) {
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const struct job *job = CONTAINER_OF(calls[i], struct job, call);
        for (unsigned j = 0; j < job->writes->len; j++)
            if (write_at(job, j)->result == WRITE_PENDING)
                g_ptr_array_add(writes, write_at(job, j));
    }
    commit_writes(CONTAINER_OF(calls[0], struct job, call)->writer->path->coherence, db,
                  (struct write **)writes->pdata, writes->len);
}

static void run_list_commits(struct db_call *const *calls, size_t count, struct db *db) {
    for (size_t i = 0; i < count; i++) {
        const struct job *job = CONTAINER_OF(calls[i], struct job, call);
        list_commit(job->writer->path->coherence, db, write_at(job, 0));
    }
}

static void on_committed(struct db_call *call) {
    struct job *job = CONTAINER_OF(call, struct job, call);
    if (call->result == DB_CALL_OVERLOADED)
        replace_results(job, WRITE_PENDING,
                        coherence_mysql_is_down(job->writer->path->coherence) ? WRITE_NO_MYSQL
                                                                              : WRITE_OVERLOADED);
    if (!has_result(job, WRITE_PENDING) || timed_out(job)) {
        replace_results(job, WRITE_PENDING, WRITE_BUSY);
        announce(job);
        return;
    }
    metric_add(METRIC_ROW_RETRIES, 1);
    for (unsigned i = 0; i < job->writes->len; i++) {
        if (write_at(job, i)->result == WRITE_PENDING && write_at(job, i)->commit.row_locked) {
            await_row(job, write_at(job, i));
            return;
        }
    }
    job->retry_due = true;
}

static void commit(struct job *job) {
    struct writer *writer = job->writer;
    enter(job, COMMITTING);
    /* The limit doubles with each wait, so that a server which is merely slow gets the rows in. */
    struct time_limit limit = {writer->watchdog, (int64_t)INSERT_LIMIT_MS << MIN(job->row_waits, 6)};
    for (unsigned i = 0; i < job->writes->len; i++) {
        write_at(job, i)->commit.insert_limit = limit;
        write_at(job, i)->commit.is_unlocked = job->without_redis;
    }
    job->call = (struct db_call){.pool = writer->path->commits,
                                 .origin = writer->path->core,
                                 .run_group = write_at(job, 0)->list.edit ? run_list_commits : run_commits,
                                 .weight = job->locks.count * job->writes->len,
                                 .done = on_committed};
    db_call_send(&job->call);
}

/* Step 3: tell the other instances the new head of the log. */

static void announce(struct job *job) {
    for (unsigned i = 0; i < job->writes->len; i++) {
        const struct write *write = write_at(job, i);
        if (write->commit.at && write->head.revision >= job->head.revision)
            job->head = write->head;
        job->committed_at = MAX(job->committed_at, write->commit.at);
        job->leases_end_at = MAX(job->leases_end_at, write->commit.leases_end_at);
    }
    enter(job, job->committed_at ? AWAITING_INSTANCES : UNLOCKING);
    if (!job->committed_at)
        unlock(job);
    else if (!unlock_if_applied(job))
        pubsub_announce(job->writer->pubsub, job->head);
}

/* Step 4: wait until each instance has applied the commit, or has run out of lease. */

/* A write that changed nothing waits too: its first attempt may have died after the commit.
 *
 * A lease counts as over only once the roster has been read since. If MySQL has failed for everybody, the
 * answer is then 504. A 2xx would raise the witness, and instances that missed the write would lose the use
 * of their memory. */
static bool unlock_if_applied(struct job *job) {
    struct roster *roster = job->writer->path->coherence->roster;
    int64_t read_at = roster_read_at(roster);
    int64_t until = MAX(roster_stale_until(roster, job->head, job->committed_at), job->leases_end_at);
    int64_t now = clock_ms();
    job->awaited_until = until ? until : job->awaited_until;
    if (read_at < until && now - job->stage_at <= INSTANCES_TIMEOUT_MS)
        return false;
    if (read_at < until)
        replace_results(job, WRITE_OK, WRITE_UNKNOWN);
    metric_add(METRIC_LEASE_WAITS, job->awaited_until > job->committed_at && job->awaited_until <= now);
    metric_observe(METRIC_INSTANCE_WAIT_SECONDS, (now - job->stage_at) * 1000);
    enter(job, UNLOCKING);
    unlock(job);
    return true;
}

void writer_note_progress(struct writer *writer) {
    for (const GList *link = writer->jobs.head; link; link = link->next)
        if (((struct job *)link->data)->stage == AWAITING_INSTANCES)
            unlock_if_applied(link->data);
}

/* Step 5: delete the entries again, and unlock. */

/* The delete and the witness matter only to an instance that has not applied the write, and has no lease. */
static bool may_skip_redis(const struct job *job) {
    struct roster *roster = job->writer->path->coherence->roster;
    return roster_has_applied(roster, ROSTER_ANY, job->head) && !roster_may_have_unlisted(roster);
}

/* A job that has its locks keeps trying to give them up, since the next write would wait for them. */
static void on_unlocked(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    if (result == WRITE_LOCKS_FAILED && has_result(job, WRITE_OK)) {
        bool may_skip = may_skip_redis(job);
        job->retry_due = !(may_skip && job->without_redis) && clock_ms() - job->stage_at < UNLOCK_TIMEOUT_MS;
        if (job->retry_due)
            return;
        if (may_skip)
            metric_add(METRIC_WRITES_WITHOUT_REDIS, job->writes->len);
        else
            replace_results(job, WRITE_OK, WRITE_UNKNOWN);
    }
    mark_due(job);
    finish(job);
}

/* Only a 2xx raises the witness. A write that changed nothing does not know the head's nonce. */
static struct position witness_of(const struct job *job) {
    if (!has_result(job, WRITE_OK))
        return (struct position){0};
    struct position own = job->head.nonce ? job->head : floors_position(job->writer->path->coherence->floors);
    return own.revision == job->head.revision ? own : job->head;
}

/* A commit without a lock may never have been answered, and its old entry may still be there. A client that
 * repeats an import or the cancelling of a sale finds nothing left to do for that product, and takes this
 * write's answer for it too. So whoever has missed such a commit must stop believing Redis. */
static uint64_t missed_unlocked_commit(const struct job *job) {
    struct roster *roster = job->writer->path->coherence->roster;
    struct position unlocked = {.epoch = job->head.epoch,
                                .revision = MIN(roster_unlocked_head(roster), job->head.revision)};
    bool missed = unlocked.revision && !roster_has_applied(roster, ROSTER_ANY, unlocked);
    return missed && has_result(job, WRITE_OK) ? unlocked.revision : 0;
}

static void unlock(struct job *job) {
    write_locks_note_unlocked(&job->locks, missed_unlocked_commit(job));
    const struct write *first = write_at(job, 0);
    if (first->list.edit && first->result == WRITE_OK)
        write_locks_note_list(&job->locks, first->list.revision);
    write_locks_unlock(&job->locks, witness_of(job), on_unlocked);
}

/* Between two attempts at step 2: waiting for a row that another transaction has locked. */

/* A bulk write waits for a row without its locks, so that its other products are free. It is alone in its
 * job, and has committed nothing. */
static bool waits_unlocked(const struct job *job) {
    return job->locks.count > 1;
}

static void on_row_wait_ended(struct row_wait *wait, enum write_result result) {
    struct job *job = CONTAINER_OF(wait, struct job, row_wait);
    if (result != WRITE_OK && waits_unlocked(job)) {
        refuse(job, result);
    } else if (result != WRITE_OK) { /* Other writes of the job may have committed. */
        replace_results(job, WRITE_PENDING, result);
        announce(job);
    } else if (waits_unlocked(job)) { /* From step 1 again, since the entries may be back. */
        enter(job, LOCKING);
        lock(job);
    } else {
        commit(job);
    }
}

static void on_released_for_wait(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    (void)result; /* Step 1 comes again. */
    mark_due(job);
    row_wait_start(&job->writer->row_poller, &job->row_wait);
}

static void await_row(struct job *job, struct write *write) {
    enter(job, AWAITING_ROW);
    job->row_waits++;
    job->row_wait.write = write;
    job->row_wait.started_at = job->stage_at;
    job->row_wait.deadline = job->locks.started_at + LOCK_TIMEOUT_MS;
    job->row_wait.done = on_row_wait_ended;
    if (waits_unlocked(job))
        write_locks_release(&job->locks, on_released_for_wait);
    else
        row_wait_start(&job->writer->row_poller, &job->row_wait);
}

/* The timer, which renews locks and repeats whatever has to be tried again. */

static void retry(struct job *job) {
    job->retry_due = false;
    if (job->stage == LOCKING)
        lock(job);
    else if (job->stage == COMMITTING)
        commit(job);
    else
        unlock(job);
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct writer *writer = context;
    int64_t now = clock_ms();
    for (const GList *link = writer->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        bool has_locks = job->stage != UNLOCKING && !(job->stage == AWAITING_ROW && waits_unlocked(job));
        if (has_locks && now - job->renewed_at >= RENEW_MS) {
            job->renewed_at = now;
            write_locks_renew(&job->locks);
        }
        if (job->retry_due) {
            retry(job);
        } else if (job->stage == AWAITING_INSTANCES && !unlock_if_applied(job) &&
                   now - job->stage_at >= RETRY_MS / 2) {
            pubsub_announce(writer->pubsub, job->head);
            heartbeat_request(writer->path->coherence->heartbeat, HEARTBEAT_READ_ROSTER | HEARTBEAT_READ_LOG);
        }
    }
    row_poller_tick(&writer->row_poller);
    watchdog_check(writer->watchdog);
    if (writer->jobs.length > 0)
        timer_start(writer->tick, RETRY_MS);
}

bool writer_is_idle(const struct writer *writer) {
    return writer->products == 0;
}

struct writer *writer_new(const struct write_path *path, struct steps *steps, struct pubsub *pubsub) {
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){.path = path,
                              .steps = steps,
                              .pubsub = pubsub,
                              .row_poller = {.path = path},
                              .joinable = key_table_new(),
                              .watchdog = watchdog_new(path->queries, path->core),
                              .tick = evtimer_new(loop_base(path->core), on_tick, writer)};
    return writer;
}

void writer_free(struct writer *writer) {
    g_hash_table_unref(writer->joinable);
    watchdog_free(writer->watchdog);
    event_free(writer->tick);
    g_free(writer);
}
