/* The prices of a file, read and checked as far as that can be done without the service. */
#pragma once

#include "import/columns.h"
#include "import/datetime.h"

struct plan_options {
    const char *path, *encoding;
    struct column_options column_options;
    char **conditions; /* "COLUMN=VALUE", or NULL */
    char decimal_mark; /* or 0 */
    struct calendar calendar;
    const char *list;
    const struct currency *currency; /* that every row must be in, or NULL */
    const char *currency_source;     /* who says so */
    const struct currency *likely;   /* of rows that name none, or NULL */
};

/* Small, since there may be millions. */
struct plan_row {
    const char *id;
    money regular;
    struct currency_hint currency_hint;
    uint32_t line;
    uint32_t sale;                          /* its place in `sales`, from 1; 0 for none */
    char regular_ambiguous, sale_ambiguous; /* as in struct amount */
    bool has_regular;
};

struct plan {
    GArray *rows; /* sorted by id, which is also the order that MySQL writes fastest */
    GArray *sales;
    GStringChunk *ids;
    bool sets_sales; /* the file has sale columns, so a product with none listed loses those it had */
    uint64_t without_price, filtered, faults;
};

/* All the rows with one id. */
struct product {
    const char *id;
    unsigned line;
    bool has_regular;
    money regular;
    struct currency_hint currency_hint;
    struct sales sales;
};

/* False if the file cannot be read. Otherwise each line that is bad by itself has been named and counted.
 * Call plan_clear() whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool plan_read(struct plan *plan, const struct plan_options *options);
void plan_clear(struct plan *plan);

/* Reads the product whose rows begin at `*row`, and moves past them. Rows that disagree are faults. */
void plan_take_product(struct plan *plan, size_t *row, struct product *product);

/* Names a bad line. */
G_GNUC_PRINTF(3, 4) void plan_fault(struct plan *plan, unsigned line, const char *format, ...);

/* Says how many there were. */
void plan_report_faults(const struct plan *plan);
