/* Runs one import: import_read(), import_check() and, unless it is a dry run, import_write(). The check
 * compares the file with the list, and only the products that differ are written.
 *
 * Imports share no state. One import is used by one thread at a time, and its calls block. */
#pragma once

#include "import/guards.h"
#include "import/input.h"
#include "import/outlook.h"
#include "import/transport.h"

enum import_result {
    IMPORT_OK,
    IMPORT_REFUSED,  /* the file is bad */
    IMPORT_GUARDED,  /* a guard stopped it; `force` would go on */
    IMPORT_CONFLICT, /* products have changed since the versions that the file gives */
    IMPORT_FAILED,   /* the transport failed */
};

/* A product that the list has and the file lacks. */
struct missing {
    const char *id;
    uint64_t version;
};

struct import {
    const struct import_options *options;
    /* If the user named no list: the names of the others, ending with NULL. The caller sets it before
     * import_check(), which stops if the file looks meant for one of them. */
    const char *const *other_lists;

    struct input input;
    char *batch_prefix; /* the same whenever the same prices go into the same list */
    struct guards guards;

    /* What the check found. */
    bool *differs;   /* by row of the input: the product that begins there has to be written */
    GArray *deletes; /* of struct missing, by id */
    GStringChunk *missing_ids;
    struct preview *preview; /* NULL unless this is a dry run */
    uint64_t similar_ids;    /* new ids that differ from one in the list only by case or outer spaces */
    bool needs_new_format;   /* see edit_needs_new_format() */
    struct outlook outlook;
    GHashTable *listed_plans; /* by row: the plan that a product has in the list, where its edit needs that */

    struct import_tally tally; /* what would be done, and from import_write() on, what has been */
    uint64_t rewritten;        /* unchanged products that are written all the same */
    uint64_t not_in_list;      /* products skipped by --update-only */
    uint64_t refused;          /* products that the service would not take */
    uint64_t conflicts;        /* products that are not at the file's version */
    uint64_t kept;             /* missing products that --delete-missing had to leave */
    bool wrote;                /* a part that had changes has been applied */
    enum import_result result; /* of the latest step */
};

/* Reads the file to its end; fmemopen() makes one of a buffer. `name` is for messages. False after reporting
 * an error. `options` and `report` must last until import_clear(), which is called whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool import_read(struct import *import, const struct import_options *options,
                                           FILE *file, const char *name, struct import_report *report);
void import_clear(struct import *import);

/* Writes nothing. The report says why a file is refused, guarded or in conflict. */
G_GNUC_WARN_UNUSED_RESULT enum import_result import_check(struct import *import,
                                                          const struct import_transport *transport);

/* Follows a check that passed. Prices can change in between, so this too can have any result, and then
 * some parts may stand. */
G_GNUC_WARN_UNUSED_RESULT enum import_result import_write(struct import *import, const char *batch,
                                                          const struct import_transport *transport);

static inline uint64_t import_changes(const struct import *import) {
    return import->tally.created + import->tally.updated + import->tally.deleted;
}

/* A name that starts with `batch_prefix`. Free with g_free(). */
char *import_new_batch_name(const struct import *import);

/* The result as JSON, which the caller deletes. It may follow a check or a write with any result. `batch` is
 * NULL if there is nothing to undo. */
cJSON *import_summary(const struct import *import, const char *batch);
