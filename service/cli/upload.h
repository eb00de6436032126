/* Sends a plan to the service in parts, several at a time: first as dry runs, then for real. A part only
 * states prices, so sending it twice does no harm. */
#pragma once

#include "cli/remote.h"
#include "import/plan.h"
#include "import/preview.h"

struct tally {
    uint64_t created, updated, unchanged;
};

struct upload {
    struct remote *remote;
    struct plan *plan;
    GArray *parts;
    uint64_t products;
    char *digest;       /* of the list and the prices */
    bool self_reliant;  /* every product has a price and a currency, so none needs to exist already */
    struct tally tally; /* of the last pass */
    bool wrote;         /* a price has changed, or may have */
};

/* Cuts the plan into parts. Rows of one id that disagree become faults of the plan. */
void upload_init(struct upload *upload, struct remote *remote, struct plan *plan, const char *list);
void upload_clear(struct upload *upload);

/* Changes nothing. What the service would refuse becomes faults of the plan. `preview` may be NULL. */
enum exit_code upload_check(struct upload *upload, struct preview *preview);

/* Leaves out the parts that a check found unchanged. */
enum exit_code upload_write(struct upload *upload, const char *batch);
