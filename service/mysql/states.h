/* Reads price_states: each product's last logged price, with the revision as of which it is true. */
#pragma once

#include "mysql/client/db.h"
#include "price/entry.h"

struct state_load {
    struct key key;
    struct entry *entry; /* the result, owned by the caller; NULL if it could not be loaded */
};

/* One statement for all, which starts with `purpose` as a comment. The entries' `renew_at` is left for the
 * caller to set before it shares them. */
void states_load(struct db *db, const char *purpose, struct state_load *const *loads, size_t count);

/* A pass over every price, a page at a time. */
struct state_scan {
    char after[KEY_SIZE]; /* the key after which the next page starts; empty at both ends of the table */
    /* The price was true at `stamp` or later, and is NULL if its row is damaged. Both views are valid during
     * the call. */
    void (*on_price)(struct state_scan *scan, struct key key, const struct price *price, struct floor stamp);
};

/* Streams the next `most` rows, deleted prices too, and advances `after` if it succeeds. */
G_GNUC_WARN_UNUSED_RESULT enum db_result states_scan(struct db *db, struct state_scan *scan, size_t most);

/* Appends the next keys after `after`, as "list:id" texts. It advances `after`, and empties it at the end. */
G_GNUC_WARN_UNUSED_RESULT enum db_result states_list_keys(struct db *db, char after[static KEY_SIZE],
                                                          size_t most, GPtrArray *names);
