/* Runs one import: import_read(), import_check() and, unless it is a dry run, import_write(). The products
 * are cut into parts, each the body of one bulk write. The caller carries the parts to the service and brings
 * back the answers. A part only states prices, so sending it twice does no harm.
 *
 * Imports share no state. One import is used by one thread at a time, and its calls block. */
#pragma once

#include "import/plan.h"
#include "import/preview.h"

struct import_tally {
    uint64_t created, updated, unchanged;
};

struct import {
    const struct import_options *options;
    struct plan plan;
    GArray *parts;
    uint64_t products;
    char *batch_prefix;      /* the same whenever the same prices go into the same list */
    bool needs_old_prices;   /* some product lacks a price or a currency, so it may have to exist already */
    struct preview *preview; /* NULL unless this is a dry run */
    bool wrote;              /* a price has changed, or may have */

    /* A pass sends the parts once, to check them or to write them. These are of the latest pass. */
    bool writing;
    size_t next_part;
    uint64_t products_done;
    struct import_tally tally;
};

/* How the importer reaches the service. Each call returns false if it failed; the caller keeps the reason. */
struct import_transport {
    bool (*list_has_prices)(void *context, bool *has_prices);
    /* Sends all that import_next_request() gives as bulk writes, which are dry runs unless `import->writing`.
     * Hands the answers, in any order, to import_take_answer() or import_take_refusal(). */
    bool (*send_parts)(void *context, struct import *import);
    void *context;
};

/* Reads the file to its end; fmemopen() makes one of a buffer. `name` is for messages. False after reporting
 * an error. `options` and `report` must last until import_clear(), which is called whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool import_read(struct import *import, const struct import_options *options,
                                           FILE *file, const char *name, struct import_report *report);
void import_clear(struct import *import);

enum import_result {
    IMPORT_OK,
    IMPORT_REFUSED, /* the report says why */
    IMPORT_FAILED,  /* the transport failed */
};

/* Writes nothing. What the service would refuse is reported as faults. */
G_GNUC_WARN_UNUSED_RESULT enum import_result import_check(struct import *import,
                                                          const struct import_transport *transport);

/* Leaves out the parts that the check found unchanged. After a failure, some parts may stand. */
G_GNUC_WARN_UNUSED_RESULT enum import_result import_write(struct import *import,
                                                          const struct import_transport *transport);

/* A name that starts with `batch_prefix`. Free with g_free(). */
char *import_new_batch_name(const struct import *import);

/* The result as JSON, which the caller deletes. `batch` is NULL if there is nothing to undo. */
cJSON *import_summary(const struct import *import, const char *batch);

struct import_request {
    size_t part;
    bool needs_changes; /* the answer must list each change, and not only count them */
};

/* Puts the next part into `body`. False if the pass has no more. */
bool import_next_request(struct import *import, GString *body, struct import_request *request);

void import_take_answer(struct import *import, size_t index, const cJSON *answer);

/* Reports the errors of a refused part as faults on their lines. False if they are not about its products. */
bool import_take_refusal(struct import *import, size_t index, const cJSON *problem);
