/* The prices of a file, read and checked as far as that can be done without the service. */
#pragma once

#include "import/columns.h"
#include "price/schedule.h"

/* Small, since there may be millions. A line with a price and a scheduled price makes two. */
struct input_row {
    const char *id;
    money regular;
    int64_t starts_at; /* of `regular`; SALE_NO_START if the file does not say */
    uint64_t version;
    struct currency_hint currency_hint;
    uint32_t line;
    uint32_t sale;                          /* its place in `sales`, from 1; 0 for none */
    char regular_ambiguous, sale_ambiguous; /* as in struct amount */
    bool has_regular, has_version, bad;
    bool padded; /* it has empty cells past the headings */
};

/* A third of the size of a struct sale. */
struct input_sale {
    money price;
    int64_t starts_at, ends_at;
    const char *name; /* or NULL */
};

struct input {
    struct import_report *report;
    GArray *rows;  /* sorted by id, which is also the order that MySQL writes fastest */
    GArray *sales; /* of struct input_sale */
    GStringChunk *ids;
    int64_t now;            /* what starts after this is scheduled */
    bool unordered_starts;  /* the starts that have passed cannot be compared, for their day and month */
    bool sets_sales;        /* the file has sale columns */
    bool has_all_sales;     /* as an export does, it lists the named sales too */
    bool has_all_scheduled; /* likewise, every scheduled price */
    uint64_t without_price, filtered; /* rows left out: for having no price, and by --where */
    uint64_t without_id, bad;         /* likewise: for having no id, and by --skip-bad-rows */
    GHashTable *left_out; /* with --delete-missing: the ids of rows that were left out; may be NULL */
    bool skips_bad_rows;
    bool lost_ids; /* a row was left out whose id could not be read */
};

/* All the rows with one id. */
struct product {
    const char *id;
    unsigned line;
    bool has_regular; /* one that has begun */
    money regular;
    struct currency_hint currency_hint;
    struct sales sales;
    struct schedule schedule;
    bool has_version; /* the file says which version it was made from */
    uint64_t version;
};

/* False if the file cannot be read. Otherwise each bad line has been reported, and its product left out.
 * Call input_clear() whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool input_read(struct input *input, const struct import_options *options,
                                          FILE *file, const char *name, struct import_report *report);
void input_clear(struct input *input);

/* Reads the product whose rows begin at `*row`, and moves past them. */
void input_take_product(struct input *input, size_t *row, struct product *product);

/* NULL if the row has no sale. */
static inline struct input_sale *input_sale(const struct input *input, const struct input_row *row) {
    return row->sale ? &g_array_index(input->sales, struct input_sale, row->sale - 1) : NULL;
}

/* Reports a bad row, which with --skip-bad-rows does not stop the import. */
#define input_fault(input, line, ...) \
    report_add((input)->report, (input)->skips_bad_rows ? FINDING_NOTE : FINDING_FAULT, line, __VA_ARGS__)
