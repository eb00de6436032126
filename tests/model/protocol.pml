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
 * messages and an unreachable store. A list's fields behave like a price that is only in memory.
 * Not modelled: epochs (MySQL keeps its commits here), writes of several products, and liveness.
 *
 * To stay small, it is searched in three parts:
 *   -DENTRY    two writers, the lock, the entry and the lease. No roster row is ever deleted.
 *   -DROSTER   the same with one writer. Rows are deleted, also by release 0.1.0, and an import runs.
 *   -DWITNESS  memory without a lease. The witness takes the place of the entry, since no answer rests
 *              on both. That also covers a Cluster, where they are on different servers.
 *
 * `spin -DENTRY -DWITHOUT=fenced_fill` removes one of the guards, which are listed below by part.
 */

mtype = {
    /* ENTRY */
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
    sharing_needs_lease,   /* without a lease: no load that is under way, */
    same_redis,            /* and no Redis but that of the last good heartbeat */
    /* ROSTER */
    fallback_ends,         /* no copy is served after the time that the row states */
    all_rows_apply,        /* without step 5, a lease that ran out is not enough, */
    lapsed_rows_count,     /* nor is a row that is marked as lapsed */
    lapsed_row_stays,      /* such a row is deleted only after the time that it states */
    no_older_release,      /* release 0.1.0 deletes it at once, so beside it step 5 is needed */
    unlocked_is_noted,     /* step 5 tells Redis of the last commit that had no lock, */
    unlocked_is_refused,   /* and an instance that lacks that commit believes no entry */
    /* WITNESS */
    witness_needed,        /* without a lease, memory needs the witness, */
    witness_not_ahead,     /* which is no higher than what the instance has applied, */
    witness_after_request, /* was read after the request began, */
    witness_same_redis,    /* is on the Redis of the last good heartbeat, */
    witness_is_whole,      /* and has been made whole since it was last evicted or flushed */
    witness_mark_first,    /* whoever makes it whole sees its mark, then reads the log */
    witness_before_floor,  /* a request takes the applied revision, then reads the floor */
    witness_raised,        /* step 5 raises the witness, */
    witness_on_repeat      /* to the head of the log even if the write changed nothing */
};

#ifndef WITHOUT
#define WITHOUT 0
#endif
#define WITH(guard) (WITHOUT != guard)

#ifdef ROSTER
#define WRITERS    1
#else
#define WRITERS    2
#endif
#define HEARTBEATS 2
#define RESTARTS   1
#define FLUSHES    1
#define NONE       255

/* MySQL */
byte head;          /* revision of the product's row */
byte roster_count;  /* the instance's heartbeat count; 0 while it has no row */
bool lapsed;        /* its row is marked so */
byte unlocked_head; /* the last revision that was committed without step 1 */
bool older;         /* an instance of release 0.1.0 has run lately */
#define LIVE_COUNT (lapsed -> 0 : roster_count)

/* Redis */
byte entry = NONE;
byte write_holder = NONE;
bool token;         /* the loader's read token is in the lock */
byte identity = 1;  /* run_id and master_replid */
byte witness, mark;
bool whole;
byte noted;         /* unlocked_head, as the witness has it */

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
byte expired; /* likewise for the much longer time in which the instance may serve without a lease */
#define LEASED (lease > ended)
#define SILENT_FOR_A_LEASE(count, guard) (ended >= (WITH(guard) -> count : 1))

/* What the checks need to know; no process acts on these. */
byte answered;      /* newest revision that a 2xx has vouched for */
byte split_off;     /* newest revision whose second delete went to another Redis primary */
byte writers;       /* how many have started; they are alike, so they start in order */
byte moving;        /* how many of them are under way on another Redis */
byte flushes;
bool damaged;       /* Redis restarted or split, or a live writer was without its lock */
#define CLEAN (damaged || entry == NONE || entry == head)

#define RAISE(variable, to) variable = (to > variable -> to : variable)

active [WRITERS] proctype Writer()
{
    byte revision, count;
    bool unlocked;
    bool repeat; /* it changed nothing, and a guard for that case is removed */

    /* 1. Take the lock at once, let a loader drain or throw it out, and delete the entry. */
    if
#ifndef WITNESS
    :: atomic { write_holder == NONE && writers == _pid -> write_holder = _pid; writers++ }
#endif
    /* Or fail to reach Redis, which others may reach all the same. */
    :: atomic {
            writers == _pid -> writers++; damaged = true;
#ifdef ROSTER
            unlocked = true
#endif
        }
    /* Or use another Redis, so that neither the lock nor a delete reaches the instance's. */
    :: atomic { writers == _pid && !older -> writers++; moving++; head++; revision = head; damaged = true }
        atomic {
            floor >= revision || roster_count == 0 || (!WITH(other_redis_applies) && ended >= roster_count) ->
                RAISE(answered, revision);
                revision = 0; moving--
        }
        false /* it has finished */
    fi;
#ifndef WITNESS
    atomic {
        if
        :: write_holder == _pid -> token = false; entry = (WITH(first_delete) -> NONE : entry)
        :: else
        fi;
        count = (WITH(roster_after_commit) -> 0 : LIVE_COUNT)
    }
#endif

    /* 2. Commit; or find that an earlier attempt, which may have died, or an outside edit already did. */
    atomic {
        if
        :: head++
        :: head > answered -> repeat = !WITH(repeat_waits_too) || !WITH(witness_on_repeat)
        fi;
        revision = head;
        unlocked_head = (unlocked -> head : unlocked_head);
        damaged = damaged || write_holder != _pid;
        assert(CLEAN)
    }

#ifndef WITNESS /* Memory without a lease owes nothing to these two. */
    /* 3. Read the roster. */
    count = (WITH(roster_after_commit) -> LIVE_COUNT : count);

    /* 4. Wait until the instance has applied the write, has left, or has been silent for a lease. */
    atomic {
        if
        :: floor >= revision || count == 0 || LIVE_COUNT == 0
        :: SILENT_FOR_A_LEASE(count, timer_per_heartbeat)
        :: !WITH(wait_for_instances) || repeat
        fi;
        count = 0; repeat = false
    }
#endif

    /* 5. Delete again, drop read tokens, raise the witness, unlock and answer. */
    atomic {
        if
        :: entry = (WITH(second_delete) -> NONE : entry);
            token = token && !WITH(second_token_drop);
#ifdef WITNESS
            RAISE(witness, (WITH(witness_raised) && !repeat -> revision : 0));
#endif
            RAISE(answered, revision)
        /* Redis is out of reach, but every instance with a row has applied the write. */
        :: (!older || !WITH(no_older_release)) &&
            (floor >= revision || roster_count == 0 || (lapsed && !WITH(lapsed_rows_count)) ||
             (!lapsed && !WITH(all_rows_apply))) ->
            RAISE(answered, revision)
        :: damaged = true; /* Redis is split, and the instance is on the other side */
            RAISE(split_off, revision);
            RAISE(answered, revision)
        :: skip /* the writer dies, or answers 504; its lock runs out */
        fi;
        write_holder = (write_holder == _pid -> NONE : write_holder);
        revision = 0; repeat = false
    }
}

#ifdef ROSTER
/*
 * An import is repeated after a write that was never answered, and finds that this product has been deleted as it
 * should be. It only writes some other product, so it deletes no entry. Left out: a write that lost its lock.
 */
active proctype Import()
{
    byte revision, count;

    atomic { head > answered && (!damaged || head == unlocked_head) -> revision = head; count = LIVE_COUNT }
    floor >= revision || LIVE_COUNT == 0 || ended >= count;
    atomic {
        head == unlocked_head || !damaged ->
        noted = (WITH(unlocked_is_noted) -> unlocked_head : 0);
        RAISE(answered, revision);
        revision = 0; count = 0
    }
}
#endif

#ifdef WITNESS
/* Any instance's probe, which may be far behind by the time that it reaches Redis. */
active proctype Probe()
{
    byte seen, applied;

    do
    :: if
        :: WITH(witness_mark_first) -> seen = mark; applied = head
        :: else -> applied = head; seen = mark
        fi;
        atomic { RAISE(witness, applied); whole = whole || seen == mark; seen = 0; applied = 0 }
    od
}
#else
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
#endif

active proctype Heartbeat()
{
    byte count, sampled;

    do
    :: atomic { begun < HEARTBEATS -> begun++; count = begun; sampled = identity }
        if
        :: WITH(roster_before_log) -> d_step { roster_count = count; lapsed = false }; floor = head
        :: else -> floor = head; d_step { roster_count = count; lapsed = false }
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
    /* A message arrives, and the instance reads the log. */
    :: floor = head
#ifndef WITNESS
    :: atomic { ended < begun -> ended++ }
    /* Another instance marks the roster row as lapsed. */
    :: atomic { roster_count > 0 && SILENT_FOR_A_LEASE(roster_count, evict_same_count) -> lapsed = true }
#endif
#ifdef ROSTER
    /* Much later, it deletes the row. */
    :: atomic {
            lapsed ->
            expired = (WITH(lapsed_row_stays) -> roster_count : expired);
            roster_count = 0; lapsed = false
        }
    /* An instance of release 0.1.0 deletes it at once. Nobody moves to another Redis during an upgrade. */
    :: atomic { lapsed && !moving -> older = true; roster_count = 0; lapsed = false }
#endif
#ifdef WITNESS
    /* An outside edit or a boundary is logged, and waits for nobody. */
    :: atomic { head == 0 && writers == 0 -> head++; writers++ }
    /* The witness is evicted or flushed. */
    :: atomic { flushes < FLUSHES -> flushes++; mark = flushes; witness = 0; whole = false }
    /* Redis restarts or fails over, to any earlier state. */
    :: atomic {
            identity <= RESTARTS -> identity++;
            select(witness : 0 .. head);
            select(mark : 0 .. flushes);
            if :: whole = true :: whole = false fi
        }
#else
    /* The entry, or the lock, expires or is evicted or flushed. */
    :: entry = NONE
    :: atomic { token = false; damaged = damaged || write_holder != NONE; write_holder = NONE }
    /* Redis restarts or fails over, to any earlier state. */
    :: atomic {
            identity <= RESTARTS -> identity++; damaged = true; write_holder = NONE; noted = 0;
            select(entry : 0 .. head);
            if :: token = true :: token = false fi
        }
#endif
    od
}

#define PASSES(copy, guard) (copy != NONE && (copy >= found || !WITH(guard)))
/* The Redis that a request without a lease may believe, or 0. */
#define BELIEVED (lease > expired || !WITH(fallback_ends) -> trusted : 0)
/* The promise's one exception: out of touch with MySQL while Redis was split. */
#define UNLESS_SPLIT(copy) (found < split_off -> head : copy)

/* Reads change nothing that the other processes do not, so one reader stands for all. */
#ifdef WITNESS
#define VOUCHES                                                                                      \
    (redis != 0 && (redis == identity || !WITH(witness_same_redis)) && (whole || !WITH(witness_is_whole)) && \
     (witness <= applied || !WITH(witness_not_ahead)))

/* A read from memory without a lease. */
active proctype Reader()
{
    byte owed, found, redis, applied, price;
    bool vouched;

    do
    :: if
        :: WITH(witness_after_request) -> atomic { answered > 0 -> owed = answered; redis = BELIEVED }
        :: else -> redis = BELIEVED
        fi;
        if
        :: WITH(witness_before_floor) -> applied = floor
        :: else -> found = floor; applied = floor
        fi;
        atomic { vouched = VOUCHES || !WITH(witness_needed); redis = 0; applied = 0 }
        atomic {
            owed = (WITH(witness_after_request) -> owed : answered);
            found = (WITH(witness_before_floor) -> floor : found);
            price = (vouched -> UNLESS_SPLIT(found) : head); /* the oldest copy that passes */
            assert(price >= owed);
            owed = 0; found = 0; price = 0; vouched = false
        }
    od
}
#else
active proctype Reader()
{
    byte owed, found, redis, memory, price;
    bool leased;

    do
    :: atomic { answered > 0 -> owed = answered; leased = LEASED; redis = (leased -> 0 : BELIEVED) }
        found = floor;
        atomic {
            leased = (WITH(lease_before_floor) -> leased : LEASED);
            redis = (WITH(identity_before_floor) -> redis : BELIEVED);
            select(memory : 0 .. head);
            if
            :: leased && PASSES(memory, floor_on_copies) -> price = memory
            :: (leased || !WITH(sharing_needs_lease)) && PASSES(loaded, floor_on_shared_load) -> price = loaded
            :: leased && PASSES(entry, floor_on_copies) -> price = entry
            :: redis != 0 && (redis == identity || !WITH(same_redis)) && PASSES(entry, floor_on_copies) &&
                (noted <= found || !WITH(unlocked_is_refused)) ->
                price = UNLESS_SPLIT(entry)
            :: price = head
            fi;
            assert(price >= owed);
            owed = 0; found = 0; redis = 0; memory = 0; price = 0; leased = false
        }
    od
}
#endif
