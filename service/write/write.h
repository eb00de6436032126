/* A write of one or more prices, all or nothing. It belongs to the write path from writer_submit() to `done`.
 */
#pragma once

#include "base/loop.h"
#include "coherence/coherence.h"
#include "memory/memory.h"
#include "mysql/client/pool.h"
#include "mysql/write_txn.h"
#include "price/edit.h"

enum write_result {
    WRITE_HELD, /* not yet: a row or the counter is in another transaction's hands */
    WRITE_OK,
    WRITE_REJECTED,   /* the edits' outcomes say why */
    WRITE_KEY_REUSED, /* the idempotency key came with another request before */
    /* With these five, and the two before, nothing has changed. */
    WRITE_NO_REDIS,
    WRITE_OTHER_REDIS, /* an instance that is out of reach may be serving from another Redis */
    WRITE_NO_MYSQL,
    WRITE_BUSY, /* a lock or a row stayed held */
    WRITE_OVERLOADED,
    WRITE_UNKNOWN, /* it may stand */
};

struct write {
    struct edit *edits; /* no product twice */
    size_t count;
    struct change_author author; /* a replay puts the first attempt's batch here */
    GStringChunk *texts;         /* takes the texts of the results */
    bool dry_run, idempotent;
    unsigned char key_hash[IDEMPOTENCY_HASH_SIZE], request_hash[IDEMPOTENCY_HASH_SIZE];
    struct loop *origin;
    void (*done)(struct write *write); /* runs on `origin` */

    enum write_result result;
    bool replayed;

    /* What every instance must have applied before the answer. */
    struct position head;
    int64_t committed_at;
    bool must_outwait_leases; /* the roster cannot be relied on */
    int64_t leases_from;

    bool row_held;        /* why the last attempt ended in WRITE_HELD */
    struct edit *blocker; /* the edit whose row is held, once that is known */
    struct watchdog *watchdog;
    int64_t insert_ms; /* how long inserting its new rows may take before it counts as a wait */

    struct writer *writer;
    struct idempotency_record receipt;
    struct db_call dry_call;
    struct task task;
};

struct write_path {
    struct coherence *coherence;
    struct memory *memory;
    struct db_pool *commits;
    struct db_pool *queries;
    struct loop *core;
    struct writer *writer;
};
