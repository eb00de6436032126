/* A write of one or more prices, all or nothing. The writer owns it from writer_submit() to `done`. */
#pragma once

#include "base/loop.h"
#include "coherence/coherence.h"
#include "memory/memory.h"
#include "mysql/write_txn.h"
#include "price/edit.h"
#include "price/list_edit.h"

enum write_result {
    WRITE_PENDING, /* not decided yet, or to be tried again; never given to `done` */
    WRITE_OK,
    WRITE_REJECTED,   /* the edits' outcomes say why */
    WRITE_KEY_REUSED, /* the idempotency key came with another request before */
    /* With these five, as with the two above, nothing has changed. */
    WRITE_NO_REDIS,    /* and an instance that is out of reach may be serving from it */
    WRITE_OTHER_REDIS, /* an instance that is out of reach may be serving from another Redis */
    WRITE_NO_MYSQL,
    WRITE_BUSY, /* a Redis lock or a row stayed locked */
    WRITE_OVERLOADED,
    WRITE_UNKNOWN, /* it may have been committed */
};

struct write {
    /* The request, which the caller sets. */
    struct edit *edits; /* no product twice */
    size_t count;
    struct change_author author; /* a replay puts the first attempt's batch here */
    money max_move;              /* replaces each edit's, unless it is 0; `author.forced` lifts both */
    GStringChunk *texts;         /* takes the texts of the results */
    bool dry_run, idempotent;
    unsigned char key_hash[IDEMPOTENCY_HASH_SIZE], request_hash[IDEMPOTENCY_HASH_SIZE];
    struct loop *origin;
    void (*done)(struct write *write); /* runs on `origin` */

    /* The result. The edits have theirs too. */
    enum write_result result;
    bool replayed;
    struct position head; /* of the log, as of the commit */

    /* A write changes a list if it has `list.edit`. Its one edit then only names the Redis lock: the list,
     * with an empty product id. */
    struct {
        struct list_edit *edit;
        const char *json;  /* a result: the list afterwards, or after the first attempt */
        uint64_t revision; /* a result: the list has had no change after this one */
    } list;

    /* Between the writer and commit.c. */
    struct {
        struct time_limit insert_limit; /* an INSERT that takes longer is taken to wait for a gap lock */
        bool is_unlocked;               /* Redis has not granted its locks */
        bool row_locked; /* the write is still pending because another transaction has one of its rows */
        int64_t at;      /* 0 until it has committed */
        int64_t leases_end_at; /* where the roster may lack an instance: when any such lease has run out */
    } commit;

    /* The writer's own. */
    struct {
        struct writer *writer;
        struct db_call dry_run;
        struct task task;
    } internal;
};

struct write_path {
    struct coherence *coherence;
    struct memory *memory;
    struct db_pool *commits;
    struct db_pool *queries;
    struct loop *core;
    struct writer *writer;
};
