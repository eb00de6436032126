/* A read of one or more prices, and what the read path shares. A read belongs to its worker's thread, except
 * while the rebuilder has it on the core loop. */
#pragma once

#include "base/settings.h"
#include "coherence/coherence.h"
#include "memory/memory.h"
#include "mysql/client/pool.h"
#include "price/lists.h"
#include "redis/steps.h"

/* From the nearest to the furthest. */
enum source { SOURCE_MEMORY, SOURCE_STALE, SOURCE_REDIS, SOURCE_MYSQL };

enum read_failure { READ_OK, READ_OVERLOADED, READ_UNAVAILABLE };

struct read_item {
    struct key key; /* afterwards, in the last list that was asked */

    /* Results. The entry is a reference for the caller; it is NULL only if the read failed. */
    struct entry *entry;
    enum source source;

    struct read *read;
    struct floor floor;
    bool precedes_load; /* the load began after the request did, so its result is good whatever its stamp */
    bool is_final;      /* no further list is asked */
    enum source earlier_source; /* the furthest, in the lists before this one */
    GList link;
    struct step step;
    char key_text[KEY_SIZE]; /* for a fallback's key */
    struct entry_room room;
};

/* Whether it still needs a copy. */
static inline bool read_item_is_open(const struct read_item *item) {
    return !item->entry && !item->is_final;
}

struct read {
    struct read_item *items;
    size_t count;
    const struct price_list *list; /* the items' own, to follow its fallbacks; or NULL */
    bool partial;                  /* one item's failure does not stop the others */
    bool only_memory;              /* whatever is not there fails */
    bool memory_is_current;        /* even without a lease */
    bool from_primary;             /* Cache-Control: no-cache */
    bool skip_memory;              /* to make sure that Redis has it too */
    int64_t max_stale_ms;          /* 0: no stale copy will do */
    void (*done)(struct read *read);

    enum read_failure failure;

    const struct price_list *asked; /* `list`, and then each fallback */
    struct reader *reader;
    struct rebuilder *rebuilder;
    struct loop *origin;
    void (*on_rebuilt)(struct task *task);
    struct view view;
    int64_t started_at, missed_at;
    size_t pending;
    struct task task;
};

struct read_path {
    const struct settings *settings;
    struct coherence *coherence;
    struct memory *memory;
    struct db_pool *loads;
    struct loop *core;
    struct rebuilder *rebuilder;
};

/* Chooses a random TTL in Redis for an entry that was just loaded, and sets when it is due for a refresh.
 * Neither bears on staleness, which the floors decide. */
int64_t read_path_choose_ttl(const struct read_path *path, struct entry *entry, int64_t wall_now);

/* Offers a copy to the memory tier. */
void read_path_remember(const struct read_path *path, const struct entry *entry, int64_t now);
