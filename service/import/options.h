/* What an import can be told. A caller starts from IMPORT_DEFAULTS, stores each value that it was given where
 * import_option_table says, and then calls import_options_parse() and import_options_set_list(). */
#pragma once

#include "import/datetime.h"
#include "import/report.h"
#include "price/lists.h"

/* What a column can hold. */
enum role {
    ROLE_ID,
    ROLE_PRICE,
    ROLE_CURRENCY,
    ROLE_SALE_PRICE,
    ROLE_FORMER_PRICE, /* struck through in the shop: if it is higher, the price is a sale */
    ROLE_SALE_START,
    ROLE_SALE_END,
    ROLE_SALE_PERIOD, /* START/END in one cell */
    ROLE_SALE_SWITCH, /* whether the row's sale applies */
    ROLE_SALE_NAME,
    ROLE_PRICE_START,     /* from when the row's price applies */
    ROLE_SCHEDULED_PRICE, /* beside the present price, as an export has it */
    ROLE_SCHEDULED_START,
    ROLE_LIST,
    ROLE_COUNT
};

struct import_options {
    /* As given. The texts belong to the caller, and are NULL if they were not given. */
    gboolean dry_run, ignore_sales, force, update_only, delete_missing, skip_bad_rows, no_header;
    int shown;
    char *headings[ROLE_COUNT];
    char **conditions; /* each "COLUMN=VALUE" */
    char **ignored_columns;
    char *zero_sale_name;
    char *currency_code, *decimal_mark_name, *zone_name, *date_order_name, *encoding, *batch;
    char *max_move_text, *reason, *starts_at_text, *sale_name;
    uint64_t most_rows; /* set by the caller */

    /* Derived from those and from the list. */
    money max_move;
    int64_t starts_at; /* SALE_NO_START without --starts-at */
    char decimal_mark; /* or 0 */
    enum { ZERO_SALE_UNKNOWN, ZERO_SALE_NONE, ZERO_SALE_FREE } zero_sale;
    struct calendar calendar;
    struct price_list list;
    const struct currency *currency; /* that every row must be in, or NULL */
    const char *currency_source;     /* what demands that currency, for messages */
};

#define IMPORT_DEFAULTS       \
    ((struct import_options){ \
        .shown = 50, .max_move = 5 * (money)MONEY_ONE, .starts_at = SALE_NO_START, .most_rows = UINT32_MAX})

struct import_option {
    const char *name; /* the flag without its leading dashes */
    GOptionArg
        type;      /* of the field: NONE is a gboolean, INT a count, FILENAME a text, FILENAME_ARRAY texts */
    size_t offset; /* of the field in struct import_options */
    const char *placeholder, *help;
    bool (*parse)(struct import_options *options, const char *text); /* NULL if any value will do */
    const char *expected;                                            /* what `parse` accepts, in words */
};

/* Ends with a row that has no name. */
extern const struct import_option import_option_table[];

/* NULL if there is none of this name. */
const struct import_option *import_option_find(const char *name);

/* False after reporting a bad value. Call import_options_clear() whatever the result. */
G_GNUC_WARN_UNUSED_RESULT bool import_options_parse(struct import_options *options,
                                                    struct import_report *report);
void import_options_clear(struct import_options *options);

/* False after reporting that the options name another currency than the list's. */
G_GNUC_WARN_UNUSED_RESULT bool import_options_set_list(struct import_options *options,
                                                       const struct price_list *list,
                                                       struct import_report *report);
