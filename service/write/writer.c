#include "write/writer.h"

#include "base/clock.h"
#include "base/util.h"
#include "coherence/heartbeat.h"
#include "write/commit.h"
#include "write/write_locks.h"

enum {
    RETRY_MS = 25, /* behind the messages, which may be lost */
    RENEW_MS = 1000,
    PATIENCE_MS = 6000, /* outlasts a dead writer's lock and a frozen one's rows */
    UNLOCK_PATIENCE_MS = 3000,
    INSERT_MS = 50,                 /* an INSERT that takes longer is taken to wait for a gap lock */
    PROBING_MS = 100,               /* how long one round of probes may go on starting more */
    OTHER_REDIS_PATIENCE_MS = 4000, /* for an instance that has to confirm a write itself */
    MOST_SHARERS = 256,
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
    bool joinable, resting, woken, has_waited;
    enum write_result probe; /* the last answer of commit_probe() */
    unsigned row_waits;
    int64_t stage_at, renewed_at, probed_at;
    struct position head;
    int64_t committed_at, outwait_until;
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
    unsigned probing; /* jobs */
    struct event *tick;
    atomic_size_t products;
};

static struct write *write_at(const struct job *job, unsigned index) {
    return job->writes->pdata[index];
}

static void enter(struct job *job, enum stage stage) {
    if (job->joinable)
        g_hash_table_remove(job->writer->joinable, &job->locks.items[0].key);
    job->joinable = job->resting = false;
    job->stage = stage;
    job->stage_at = clock_ms();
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

static void on_answer(struct task *task) {
    struct write *write = CONTAINER_OF(task, struct write, task);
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
    write->writer->products -= write->count;
    loop_post(write->origin, &write->task, on_answer);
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

static void refuse(struct job *job, enum write_result result) {
    replace_results(job, WRITE_HELD, result);
    enter(job, UNLOCKING);
    write_locks_release(&job->locks, on_released);
}

/* A price that did not change is still good in memory, and has to find its way back to Redis. */
static void mark_due(const struct job *job) {
    for (size_t i = 0; i < job->locks.count; i++)
        memory_mark_due(job->writer->path->memory, job->locks.items[i].key);
}

/* Step 5. Unconfirmed, the write stands, but an instance that has only Redis could still serve the old price.
 */
static void on_unlocked(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    if (result == WRITE_LOCKS_FAILED && has_result(job, WRITE_OK) &&
        clock_ms() - job->stage_at < UNLOCK_PATIENCE_MS) {
        job->resting = true;
        return;
    }
    if (result == WRITE_LOCKS_FAILED)
        replace_results(job, WRITE_OK, WRITE_UNKNOWN);
    mark_due(job);
    finish(job);
}

static void unlock(struct job *job) {
    struct position witness =
        job->head.nonce ? job->head : floors_position(job->writer->path->coherence->floors);
    write_locks_unlock(&job->locks, witness, on_unlocked);
}

/* Step 4. A write that changed nothing waits too: its first attempt may have died after the commit. */
static bool unlock_if_applied(struct job *job) {
    int64_t until = roster_stale_until(job->writer->path->coherence->roster, job->head, job->committed_at);
    until = MAX(until, job->outwait_until);
    int64_t now = clock_ms();
    if (until == ROSTER_NEVER && now - job->stage_at > OTHER_REDIS_PATIENCE_MS)
        replace_results(job, WRITE_OK, WRITE_UNKNOWN);
    else if (now < until)
        return false;
    metric_add(METRIC_LEASE_WAITS, until > job->committed_at);
    metric_observe(METRIC_INSTANCE_WAIT_SECONDS, (now - job->stage_at) * 1000);
    enter(job, UNLOCKING);
    unlock(job);
    return true;
}

/* Step 3. */
static void announce(struct job *job) {
    for (unsigned i = 0; i < job->writes->len; i++) {
        const struct write *write = write_at(job, i);
        if (write->committed_at && write->head.revision >= job->head.revision)
            job->head = write->head;
        job->committed_at = MAX(job->committed_at, write->committed_at);
        if (write->must_outwait_leases)
            job->outwait_until = MAX(job->outwait_until, write->leases_from + LEASE_MS);
    }
    enter(job, job->committed_at ? AWAITING_INSTANCES : UNLOCKING);
    if (!job->committed_at)
        unlock(job);
    else if (!unlock_if_applied(job))
        pubsub_announce(job->writer->pubsub, job->head);
}

static void commit(struct job *job);
static void on_lock_answer(struct write_locks *locks, enum write_locks_result result);

static bool has_patience(const struct job *job) {
    return clock_ms() - job->locks.started_at < PATIENCE_MS;
}

/* A bulk write waits for a row without its locks, so that its other products are free. It is alone in its
 * job, and has committed nothing. */
static bool waits_unlocked(const struct job *job) {
    return job->locks.count > 1;
}

static struct write *write_with_held_row(const struct job *job) {
    for (unsigned i = 0; i < job->writes->len; i++)
        if (write_at(job, i)->result == WRITE_HELD && write_at(job, i)->row_held)
            return write_at(job, i);
    return NULL;
}

static void on_stepped_aside(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    if (result == WRITE_LOCKS_FAILED) {
        refuse(job, WRITE_NO_REDIS);
        return;
    }
    mark_due(job);
    job->resting = true;
}

static void await_row(struct job *job) {
    enter(job, AWAITING_ROW);
    job->probe = WRITE_HELD;
    job->row_waits++;
    if (waits_unlocked(job))
        write_locks_release(&job->locks, on_stepped_aside);
    else
        job->resting = true;
}

static void on_probed(struct db_call *call) {
    struct job *job = CONTAINER_OF(call, struct job, call);
    job->writer->probing--;
    enum write_result failure = job->probe == WRITE_HELD ? WRITE_BUSY : job->probe;
    if (job->probe == WRITE_HELD && has_patience(job)) {
        job->resting = true;
    } else if (job->probe != WRITE_OK && waits_unlocked(job)) {
        refuse(job, failure);
    } else if (job->probe != WRITE_OK) {
        replace_results(job, WRITE_HELD, failure);
        announce(job);
    } else if (waits_unlocked(job)) { /* From step 1 again, since the entries may be back. */
        enter(job, LOCKING);
        write_locks_acquire(&job->locks, on_lock_answer);
    } else {
        enter(job, COMMITTING);
        commit(job);
    }
}

/* Step 2. */
static void on_committed(struct db_call *call) {
    struct job *job = CONTAINER_OF(call, struct job, call);
    if (call->result == DB_CALL_OVERLOADED)
        replace_results(job, WRITE_HELD,
                        coherence_mysql_is_down(job->writer->path->coherence) ? WRITE_NO_MYSQL
                                                                              : WRITE_OVERLOADED);
    if (!has_result(job, WRITE_HELD) || !has_patience(job)) {
        replace_results(job, WRITE_HELD, WRITE_BUSY);
        announce(job);
        return;
    }
    metric_add(METRIC_ROW_RETRIES, 1);
    if (write_with_held_row(job))
        await_row(job);
    else
        job->resting = true;
}

/* A probe under a gap lock is slow on MySQL. The jobs that a round does not reach come first in the next. */
static void run_probes(struct db_call *const *calls, size_t count, struct db *db) {
    int64_t until = clock_ms() + PROBING_MS;
    for (size_t i = 0; i < count && clock_ms() < until; i++) {
        struct job *job = CONTAINER_OF(calls[i], struct job, call);
        struct write *write = write_with_held_row(job);
        job->probed_at = clock_ms();
        /* The limit creeps up, in case the server is merely slow. */
        write->insert_ms = INSERT_MS + (job->probed_at - job->stage_at) / 32;
        job->probe = commit_probe(job->writer->path->coherence, db, write);
        metric_add(METRIC_ROW_RETRIES, job->probe == WRITE_HELD);
    }
}

static void run_commits(struct db_call *const *calls, size_t count, struct db *db) {
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const struct job *job = CONTAINER_OF(calls[i], struct job, call);
        for (unsigned j = 0; j < job->writes->len; j++)
            if (write_at(job, j)->result == WRITE_HELD)
                g_ptr_array_add(writes, write_at(job, j));
    }
    commit_writes(CONTAINER_OF(calls[0], struct job, call)->writer->path->coherence, db,
                  (struct write **)writes->pdata, writes->len);
}

static void commit(struct job *job) {
    struct writer *writer = job->writer;
    /* The time doubles, so that a server which is merely slow gets the rows in. */
    for (unsigned i = 0; i < job->writes->len; i++) {
        write_at(job, i)->watchdog = writer->watchdog;
        write_at(job, i)->blocker = NULL;
        write_at(job, i)->insert_ms = (int64_t)INSERT_MS << MIN(job->row_waits, 6);
    }
    job->call = (struct db_call){.pool = writer->path->commits,
                                 .origin = writer->path->core,
                                 .run_batch = run_commits,
                                 .weight = job->locks.count * job->writes->len,
                                 .done = on_committed};
    db_call_send(&job->call);
}

/* Step 1. */
static void on_lock_answer(struct write_locks *locks, enum write_locks_result result) {
    struct job *job = CONTAINER_OF(locks, struct job, locks);
    if (result == WRITE_LOCKS_DONE) {
        enter(job, COMMITTING);
        commit(job);
    } else if (result == WRITE_LOCKS_FAILED || !has_patience(job)) {
        refuse(job, result == WRITE_LOCKS_FAILED ? WRITE_NO_REDIS : WRITE_BUSY);
    } else {
        metric_add(METRIC_WRITE_LOCK_WAITS, !job->has_waited);
        job->has_waited = true;
        job->resting = !job->woken;
        job->woken = false;
        if (!job->resting)
            write_locks_acquire(locks, on_lock_answer);
    }
}

static void begin(struct writer *writer, struct write *write) {
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.writer = writer, .writes = g_ptr_array_new(), .renewed_at = clock_ms()};
    g_ptr_array_add(job->writes, write);
    write_locks_init(&job->locks, writer->steps, write->count);
    for (size_t i = 0; i < write->count; i++)
        job->locks.items[i].key = write->edits[i].key;
    write_locks_sort(&job->locks);
    struct key *key = &job->locks.items[0].key;
    job->joinable = write->count == 1 && !g_hash_table_contains(writer->joinable, key);
    if (job->joinable)
        g_hash_table_insert(writer->joinable, key, job);
    if (writer->jobs.length == 0)
        timer_start(writer->tick, RETRY_MS);
    queue_push(&writer->jobs, &job->link, job);
    write_locks_acquire(&job->locks, on_lock_answer);
}

static void on_write(struct task *task) {
    struct write *write = CONTAINER_OF(task, struct write, task);
    struct job *job =
        write->count == 1 ? g_hash_table_lookup(write->writer->joinable, &write->edits[0].key) : NULL;
    if (!job) {
        begin(write->writer, write);
        return;
    }
    g_ptr_array_add(job->writes, write);
    if (job->writes->len == MOST_SHARERS) {
        g_hash_table_remove(write->writer->joinable, &write->edits[0].key);
        job->joinable = false;
    }
}

static enum db_result run_dry(struct db_call *call, struct db *db) {
    struct write *write = CONTAINER_OF(call, struct write, dry_call);
    commit_writes(write->writer->path->coherence, db, &write, 1);
    return DB_OK;
}

static void on_dry_run(struct db_call *call) {
    struct write *write = CONTAINER_OF(call, struct write, dry_call);
    if (write->result == WRITE_HELD)
        write->result = WRITE_OVERLOADED;
    answer(write);
}

void writer_submit(struct writer *writer, struct write *write) {
    struct db_pool *pool = write->dry_run ? writer->path->queries : writer->path->commits;
    write->writer = writer;
    write->result = WRITE_HELD;
    write->replayed = write->must_outwait_leases = false;
    write->committed_at = 0;
    metric_add(METRIC_QUEUE_WRITES, (int64_t)write->count);
    writer->products += write->count;
    struct coherence *coherence = writer->path->coherence;
    if (coherence_mysql_is_down(coherence)) {
        /* Taking the lock would delete the entry, and nothing could load it again. */
        write->result = WRITE_NO_MYSQL;
        answer(write);
    } else if (!write->dry_run && (coherence->witness_failing || coherence->writes_blocked)) {
        /* It could be committed, but never confirmed. */
        write->result = coherence->witness_failing ? WRITE_NO_REDIS : WRITE_OTHER_REDIS;
        answer(write);
    } else if (writer->products > MOST_PRODUCTS || db_pool_is_congested(pool)) {
        metric_add(METRIC_SHED, 1);
        write->result = WRITE_OVERLOADED;
        answer(write);
    } else if (write->dry_run) {
        write->dry_call =
            (struct db_call){.pool = pool, .origin = write->origin, .run = run_dry, .done = on_dry_run};
        db_call_send(&write->dry_call);
    } else {
        loop_post(writer->path->core, &write->task, on_write);
    }
}

static void resume(struct job *job) {
    job->resting = false;
    if (job->stage == LOCKING)
        write_locks_acquire(&job->locks, on_lock_answer);
    else if (job->stage == COMMITTING)
        commit(job);
    else
        unlock(job);
}

void writer_wake(struct writer *writer, struct key key) {
    for (const GList *link = writer->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (job->stage != LOCKING || !write_locks_awaits(&job->locks, key))
            continue;
        if (job->resting)
            resume(job);
        else
            job->woken = true;
    }
}

void writer_note_progress(struct writer *writer) {
    for (const GList *link = writer->jobs.head; link; link = link->next)
        if (((struct job *)link->data)->stage == AWAITING_INSTANCES)
            unlock_if_applied(link->data);
}

static gint compare_probe_times(gconstpointer left, gconstpointer right, gpointer unused) {
    (void)unused;
    int64_t a = ((const struct job *)left)->probed_at;
    int64_t b = ((const struct job *)right)->probed_at;
    return (a > b) - (a < b);
}

/* One round at a time, and without weight so that it stays in one batch: it never occupies both threads. */
static void start_probes(struct writer *writer) {
    GQueue round = G_QUEUE_INIT;
    for (const GList *link = writer->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (job->stage != AWAITING_ROW || !job->resting)
            continue;
        job->resting = false;
        g_queue_insert_sorted(&round, job, compare_probe_times, NULL);
    }
    writer->probing = round.length;
    for (struct job *job; (job = g_queue_pop_head(&round));) {
        job->call = (struct db_call){.pool = writer->path->commits,
                                     .origin = writer->path->core,
                                     .run_batch = run_probes,
                                     .done = on_probed};
        db_call_send(&job->call);
    }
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
        if (job->resting && job->stage != AWAITING_ROW) {
            resume(job);
        } else if (job->stage == AWAITING_INSTANCES && !unlock_if_applied(job) &&
                   now - job->stage_at >= RETRY_MS / 2) {
            pubsub_announce(writer->pubsub, job->head);
            heartbeat_request(writer->path->coherence->heartbeat, HEARTBEAT_READ_ROSTER | HEARTBEAT_READ_LOG);
        }
    }
    if (writer->probing == 0)
        start_probes(writer);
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
