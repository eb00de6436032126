/* What an import's changes will do over time: which sales and prices start when, and which sales are in vain.
 */
#pragma once

#include "import/input.h"
#include "price/edit.h"

#include <cjson/cJSON.h>

enum { OUTLOOK_STARTS = 10 };

struct outlook_start {
    int64_t at;
    uint64_t prices, sales;
};

/* Of what the file adds or changes. Start from all zeros. */
struct outlook {
    uint64_t sales_starting_now, sales_starting_later, sales_without_end;
    uint64_t sales_never_charged, sales_ended;
    uint64_t scheduled;
    uint64_t other_schedules; /* products that keep a scheduled price beside those of the file */
    size_t start_count;
    struct outlook_start starts[OUTLOOK_STARTS]; /* the earliest, in order */
};

/* For each product of the file whose edit has been decided, and is not rejected. */
void outlook_add(struct outlook *outlook, const struct product *product, const struct edit *edit, int64_t now,
                 struct import_report *report);

/* Notes what a user may not expect. */
void outlook_report(const struct outlook *outlook, struct import_report *report);

void outlook_add_to_json(const struct outlook *outlook, cJSON *summary);
