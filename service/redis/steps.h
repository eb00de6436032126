/* A step is one thing that priced asks of Redis for one product, such as "take the read lock". Steps of one
 * kind that are submitted in the same turn of the loop go out as one command. lock.lua and server.lua run
 * them. */
#pragma once

#include "price/entry.h"
#include "price/position.h"
#include "redis/client.h"

/* With the fields that each takes, and after the arrow those that it sets. A turn sends them in this order,
 * so that locks are given up before others are asked for. */
enum step_kind {
    STEP_FILL,    /* token, entry (NULL to give up), ttl_ms (0: only if somebody waits) */
    STEP_WITNESS, /* position, unlocked_head or 0, and for a list's change: key, list_revision
                     -> the position before, `mark` */
    STEP_CLAIM,   /* position, owner_since, renews_claim, mark, list_revision -> the same, and owner_since
                     or, if the prefix is taken, 0 */
    STEP_UNLOCK,  /* token */
    STEP_RELEASE, /* token */
    STEP_RENEW,   /* token */
    STEP_READ,    /* token, floor, renew_after, waits -> entry, or a turn to load, or a wait */
    STEP_WRITE,   /* token, waited_ms */
    STEP_GET,     /* -> entry */
    STEP_PEEK,    /* -> entry, and the server's `mark` (0 for a replica) */
    STEP_LISTS,   /* -> the witness's `note` and `position.revision`, and the server's `mark` */
    STEP_PROBE,   /* -> the server's `mark`, and its `limits` */
    STEP_KINDS,
};

/* The first three are what lock.lua returns. A refused fill is STEP_WAIT_FOR_WRITER. */
enum step_result { STEP_GO, STEP_WAIT_FOR_LOADER, STEP_WAIT_FOR_WRITER, STEP_FAILED };

/* What a server that takes writes may still lack. The values are server.lua's. */
enum redis_limit { REDIS_NO_INFO = 1, REDIS_NO_PUBLISH = 2, REDIS_FULL = 4 };

/* In the witness's note, for a commit that had no lock and so may have left any list's entry in place. */
#define EVERY_LIST "*"

struct step {
    GList link;
    enum step_kind kind;
    enum step_result result;
    unsigned slot;
    struct key key;
    union {
        uint64_t token; /* random: names the holder of a lock */
        uint64_t list_revision;
    };
    uint64_t mark; /* the server's identity or, from the witness, a number that a flush changes */
    union {
        struct floor floor;
        struct position position;
    };
    union {
        int64_t ttl_ms, renew_after, waited_ms, owner_since;
        uint64_t unlocked_head;
        unsigned limits;
    };
    bool renews_claim;
    bool waits;          /* it will come back if it is refused */
    const char *refusal; /* Redis's error, if that is why it failed; valid during `done` */
    const char *note;    /* likewise */
    struct entry *entry; /* lent to a fill; from any other step, a reference for the caller, or NULL */
    void (*done)(struct step *step);
    void *owner;
};

struct steps;

struct steps *steps_new(const struct redis_config *config, struct loop *loop);

/* Only when no step is under way whose `done` could start another. */
void steps_free(struct steps *steps);

struct redis *steps_client(struct steps *steps);

/* `done` runs once, on the loop, and never from within this call. A Redis that falls silent fails the step.
 */
void steps_submit(struct steps *steps, struct step *step, enum step_kind kind,
                  void (*done)(struct step *step));
