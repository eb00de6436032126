/* How the importer reaches the service: it reads pages of a list, and makes bulk writes. Both calls block,
 * and call back on the thread that made them. */
#pragma once

#include "price/edit.h"
#include "price/row_status.h"

enum { IMPORT_PAGE_MOST = 20000 };

/* The first `limit` prices of `list` whose ids come after `after`, in the order of their bytes. */
struct import_page {
    const char *list, *after;
    unsigned limit;
    /* Gets each price, once. */
    void (*take)(void *context, const char *id, const struct price *price, enum row_status status);
    void *context;
};

struct import_tally {
    uint64_t created, updated, unchanged, deleted;
};

/* One bulk write, which is all or nothing. */
struct import_part {
    struct edit *edits; /* EDIT_SET or EDIT_DELETE, no product twice */
    size_t count;
    GStringChunk *texts;        /* holds the texts of the edits, and may take more */
    const char *batch, *reason; /* `reason` may be NULL */
    money max_move;             /* the edits have it too, unless `force` is set */
    bool force;

    /* The transport sets one of these: the tally of a write that was applied, or the `outcome` of each edit
     * that rejected it. */
    struct import_tally tally;
};

struct import_parts;

/* The next part to write, or NULL. Several may be under way at once. */
struct import_part *import_parts_next(struct import_parts *parts);

/* Hands back a part with its result, in any order. A part whose write failed is not handed back. */
void import_parts_end(struct import_parts *parts, struct import_part *write);

/* Each call returns false if it failed; the caller of the importer keeps the reason. */
struct import_transport {
    /* Reads all these pages, in any order. */
    bool (*read)(void *context, const struct import_page *pages, size_t count);
    /* Writes parts until import_parts_next() gives NULL and none is under way. */
    bool (*write)(void *context, struct import_parts *parts);
    void *context;
};
