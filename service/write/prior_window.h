/* Brings a list's products into line with its `prior_price_days`, as a series of writes. It can stop anywhere
 * and be run again. The list must have that window already, so that new products get it by themselves. */
#pragma once

#include "write/series.h"

struct prior_window {
    /* The caller sets up the series, and sets these two. */
    struct series series;
    const char *list;
    unsigned days;

    char after_id[PRODUCT_ID_MAX + 1], last_id[PRODUCT_ID_MAX + 1]; /* around the present chunk */
};

void prior_window_start(struct prior_window *window);
