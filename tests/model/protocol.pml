/*
 * priced's coherence protocol for one product, as one instance ("the instance") sees it while
 * others write. A price is named by the revision that wrote it, so a copy is just its stamp.
 *
 * Checked:
 *   fresh   promise 1: a read returns nothing older than a write answered before the read began.
 *   clean   until Redis or a write lock is lost, Redis holds nothing older than MySQL's row,
 *           even when a writer dies after its commit.
 *
 * Any process may stall for any time between two steps. That covers frozen instances, lost
 * messages and an unreachable store. Not modelled: epochs (MySQL keeps its commits here), outside
 * edits, writes of several products, and liveness.
 *
 * `spin -DWITHOUT=fenced_fill` removes one of the guards listed below.
 */

mtype = {
    fenced_fill,           /* a fill needs its token to be still in the lock */
    load_from_primary,     /* a load never reads a replica */
    write_lock,            /* a writer keeps new loaders out */
    first_delete,          /* the entry goes before the commit, once loaders have drained */
    second_delete,         /* the entry goes again before the answer */
    second_token_drop,     /* and so do read tokens taken while the write lock was lost */
    wait_for_instances,    /* a write waits for every instance on the roster */
    repeat_waits_too,      /* so does a write that changes nothing */
    other_redis_applies,   /* a writer on another Redis does not settle for a lease that ran out */
    roster_after_commit,   /* the roster is read after the commit */
    timer_per_heartbeat,   /* the wait runs from the first sight of the latest heartbeat count */
    evict_same_count,      /* a roster row lapses only if its count has not moved */
    time_before_roster,    /* a lease runs from before its heartbeat's roster write */
    roster_before_log,     /* a heartbeat writes the roster, then reads the log */
    identity_before_log,   /* a heartbeat samples Redis's identity, then reads the log */
    floor_on_copies,       /* a copy in memory or Redis must reach the floor */
    floor_on_shared_load,  /* so must a load that was already under way */
    lease_before_floor,    /* a request checks the lease, then reads the floor */
    identity_before_floor, /* a request takes the trusted identity, then reads the floor */
    memory_needs_lease,    /* without a lease: no memory, */
    sharing_needs_lease,   /* no load that is under way, */
    same_redis             /* and no Redis but that of the last good heartbeat */
};

#ifndef WITHOUT
#define WITHOUT 0
#endif
#define WITH(guard) (WITHOUT != guard)

#define WRITERS    2
#define HEARTBEATS 2
#define RESTARTS   1
#define NONE       255

/* MySQL */
byte head;          /* revision of the product's row */
byte roster_count;  /* the instance's heartbeat count; 0 before the first, and once its row has lapsed */
bool listed;        /* its row is there, if only marked as lapsed */

/* Redis */
byte entry = NONE;
byte write_holder = NONE;
bool token;         /* the loader's read token is in the lock */
byte identity = 1;  /* run_id and master_replid */

/* The instance. Its memory needs no variable: it may hold any price that there has ever been. */
byte loaded = NONE; /* the row that a load under way has read */
byte floor;         /* also its cursor, which writers learn by message or from the roster */
byte lease;         /* the timer that its lease runs on */
byte trusted;       /* Redis's identity at the last good heartbeat */

/*
 * Time. Heartbeat n starts timer n, and timers end in order. Whoever sees count n on the roster and then
 * waits for a lease has outlasted timer n. The model takes the worst case: the count was first
 * seen at once, perhaps long before the commit, so that the wait ends just as the timer does.
 */
byte begun, ended;
#define LEASED (lease > ended)
#define SILENT_FOR_A_LEASE(count, guard) (ended >= (WITH(guard) -> count : 1))

/* What the checks need to know; no process acts on these. */
byte answered;      /* newest revision that a 2xx has vouched for */
byte split_off;     /* newest revision whose second delete went to another Redis primary */
byte writers;       /* how many have started; they are alike, so they start in order */
bool damaged;       /* Redis restarted or split, or a live writer lost its lock */
#define CLEAN (damaged || entry == NONE || entry == head)

active [WRITERS] proctype Writer()
{
    byte revision, count;
    bool repeat;

    /* 1. Take the lock at once, let a loader drain or throw it out, and delete the entry. */
    if
    :: atomic { write_holder == NONE && writers == _pid -> write_holder = _pid; writers++ }
    /* Or use another Redis, so that neither the lock nor a delete reaches the instance's. */
    :: atomic { writers == _pid -> writers++; head++; revision = head; damaged = true }
        atomic {
            floor >= revision || !listed || (!WITH(other_redis_applies) && ended >= roster_count) ->
                answered = (revision > answered -> revision : answered);
                revision = 0
        }
        false /* it has finished */
    fi;
    atomic {
        if
        :: write_holder == _pid -> token = false; entry = (WITH(first_delete) -> NONE : entry)
        :: else
        fi;
        count = (WITH(roster_after_commit) -> 0 : roster_count)
    }

    /* 2. Commit; or find that an earlier attempt, which may have died, already did. */
    atomic {
        if
        :: head++
        :: head > answered -> repeat = true
        fi;
        revision = head;
        damaged = damaged || write_holder != _pid;
        assert(CLEAN)
    }

    /* 3. Read the roster. */
    count = (WITH(roster_after_commit) -> roster_count : count);

    /* 4. Wait until the instance has applied the write, has left, or has been silent for a lease. */
    atomic {
        if
        :: floor >= revision || count == 0 || roster_count == 0
        :: SILENT_FOR_A_LEASE(count, timer_per_heartbeat)
        :: !WITH(wait_for_instances) || (repeat && !WITH(repeat_waits_too))
        fi;
        count = 0; repeat = false
    }

    /* 5. Delete again, drop read tokens, unlock and answer. */
    atomic {
        if
        :: entry = (WITH(second_delete) -> NONE : entry);
            token = token && !WITH(second_token_drop);
            answered = (revision > answered -> revision : answered)
        :: damaged = true; /* Redis is split, and the instance is on the other side */
            split_off = (revision > split_off -> revision : split_off);
            answered = (revision > answered -> revision : answered)
        :: skip /* the writer dies, or answers 504; its lock runs out */
        fi;
        write_holder = (write_holder == _pid -> NONE : write_holder);
        revision = 0
    }
}

/* Misses, one after another. */
active proctype Loader()
{
    do
    :: atomic { write_holder == NONE || !WITH(write_lock) -> token = true }
        if
        :: loaded = head
        :: !WITH(load_from_primary) -> loaded = 0
        fi;
        atomic {
            if
            :: token || !WITH(fenced_fill) -> entry = (entry == NONE || entry < loaded -> loaded : entry)
            :: else
            fi;
            assert(CLEAN);
            loaded = NONE; token = false
        }
    od
}

active proctype Heartbeat()
{
    byte count, sampled;

    do
    :: atomic { begun < HEARTBEATS -> begun++; count = begun; sampled = identity }
        if
        :: WITH(roster_before_log) -> d_step { roster_count = count; listed = true }; floor = head
        :: else -> floor = head; d_step { roster_count = count; listed = true }
        fi;
        atomic {
            trusted = (WITH(identity_before_log) -> sampled : identity);
            if
            :: WITH(time_before_roster) -> lease = count
            :: else -> begun++; lease = begun
            fi;
            count = 0; sampled = 0
        }
    od
}

/* What may happen at any moment. */
active proctype World()
{
    do
    :: atomic { ended < begun -> ended++ }
    /* A message arrives, and the instance reads the log. */
    :: floor = head
    /* Another instance marks the roster row as lapsed. */
    :: atomic { SILENT_FOR_A_LEASE(roster_count, evict_same_count) -> roster_count = 0 }
    /* The entry, or the lock, expires or is evicted or flushed. */
    :: entry = NONE
    :: atomic { token = false; damaged = damaged || write_holder != NONE; write_holder = NONE }
    /* Redis restarts or fails over, to any earlier state. */
    :: atomic {
            identity <= RESTARTS -> identity++; damaged = true; write_holder = NONE;
            select(entry : 0 .. head);
            if :: token = true :: token = false fi
        }
    od
}

#define PASSES(copy, guard) (copy != NONE && (copy >= found || !WITH(guard)))

/* Reads change nothing that the other processes do not, so one reader stands for all. */
active proctype Reader()
{
    byte owed, found, redis, memory, price;
    bool leased;

    do
    :: atomic { answered > 0 -> owed = answered; leased = LEASED; redis = (leased -> 0 : trusted) }
        found = floor;
        atomic {
            leased = (WITH(lease_before_floor) -> leased : LEASED);
            redis = (WITH(identity_before_floor) -> redis : trusted);
            select(memory : 0 .. head);
            if
            :: (leased || !WITH(memory_needs_lease)) && PASSES(memory, floor_on_copies) -> price = memory
            :: (leased || !WITH(sharing_needs_lease)) && PASSES(loaded, floor_on_shared_load) -> price = loaded
            :: leased && PASSES(entry, floor_on_copies) -> price = entry
            :: !leased && (redis == identity || !WITH(same_redis)) && PASSES(entry, floor_on_copies) ->
                /* The promise's one exception: out of touch with MySQL while Redis was split. */
                price = (found < split_off -> head : entry)
            :: price = head
            fi;
            assert(price >= owed);
            owed = 0; found = 0; redis = 0; memory = 0; price = 0; leased = false
        }
    od
}
