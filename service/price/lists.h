/* The price lists, and the rules that hold between them. */
#pragma once

#include "base/snapshot.h"
#include "price/key.h"
#include "price/money.h"

#include <string.h>

#define DEFAULT_LIST "default"

enum { FALLBACKS_MAX = 4, PRIOR_PRICE_DAYS_MAX = 365, CACHE_SECONDS_MAX = 86400 };

/* A number that is 0, or a name that is empty, is not set. */
struct price_list {
    char name[LIST_NAME_MAX + 1];
    char fallback_name[LIST_NAME_MAX + 1];
    bool is_private;
    const struct currency *currency; /* NULL only for `default` */
    money max_move;
    unsigned prior_price_days, cache_seconds;
    uint64_t revision;                 /* of its last change; 0 if it is as the settings made it */
    uint64_t currency_since;           /* the revision that gave it its currency */
    const struct price_list *fallback; /* within a `struct price_lists` */
};

/* Every list at one moment. It is a snapshot (base/snapshot.h). */
struct price_lists {
    uint64_t epoch, head; /* of the log, when they were read */
    uint64_t nonce;       /* the counter's `lists_nonce` then */
    uint64_t revision;    /* of the last change to any list */
    GHashTable *by_name;
    size_t count;
    struct price_list items[]; /* the first is `default` */
};

typedef const struct price_lists price_lists_ref;
static inline void price_lists_unref(const struct price_lists *lists) {
    snapshot_unref(lists);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(price_lists_ref, price_lists_unref)

/* From `struct price_list`s with different names. It adds `default` if that is not among them. */
struct price_lists *price_lists_new(const GArray *items);

/* From the settings `currency` and `lists`. */
struct price_lists *price_lists_parse(const char *default_currency, const char *others, GError **error);

const struct price_list *price_lists_find(const struct price_lists *lists, const char *name);
const struct price_list *price_lists_find_for(const struct price_lists *lists, struct key key);

static inline bool price_list_is_default(const struct price_list *list) {
    return strcmp(list->name, DEFAULT_LIST) == 0;
}

enum fallback_fault {
    FALLBACK_OK,
    FALLBACK_UNKNOWN,
    FALLBACK_OTHER_CURRENCY,
    FALLBACK_PRIVATE, /* of a public list */
    FALLBACK_TOO_DEEP /* or a cycle */
};

/* What is wrong with the fallback of a list within a `struct price_lists`. */
enum fallback_fault price_list_check_fallback(const struct price_list *list);

/* The list as the API shows it. */
void price_list_append_json(GString *out, const struct price_list *list);
