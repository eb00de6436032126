/* What rows.c gathers from a file, and the step that uses it to settle what only the whole file shows, such
 * as 1,299 and 01/02/2027. */
#pragma once

#include "import/input.h"
#include "import/shape.h"
#include "import/unread.h"

enum { LONGEST_QUOTE = 60 };

/* The bounds of a sale, as the file has them. Each may be NULL. */
struct bounds {
    const char *start, *end, *period;
};

struct reading {
    struct input *input;
    const struct import_options *options;
    struct columns columns;
    struct unread *unread; /* NULL until the header is read */
    struct shape shape;
    GArray *conditions;
    GArray *padded_skips; /* the lines of padded rows that were skipped, perhaps only for being shifted */
    GHashTable *undated;  /* from a sale's place to its struct bounds, while day and month are not settled */
    GHashTable *undated_starts; /* likewise, from a row's place to the text of its start */
    struct calendar calendar;
    const char *sale_name; /* the latest that was kept */
    int64_t now;           /* as datetime_local() gives it */
    size_t version_column;
    uint64_t row_count;
    bool bad_header, columns_reported;
    bool own_ids;              /* the headings of ids and prices are those of `priced export` */
    bool own_sales;            /* so are those of sales, where a price of 0 is meant */
    bool has_plain_id;         /* one that is not like 1001.0 */
    bool saw_point, saw_comma; /* as decimal marks */
    bool saw_order[DATE_MONTH_FIRST + 1];
};

/* Returns the fault, and sets `*text` to the cell that has it. */
const char *bounds_parse(const struct bounds *bounds, const struct calendar *calendar,
                         struct input_sale *sale, const char **text);

/* False after reporting `fault`, or a sale that ends before it starts. */
bool bounds_check(struct input *input, unsigned line, const struct input_sale *sale, const char *text,
                  const char *fault);

/* Reads the start of a row's price. Returns the fault. */
const char *start_parse(const struct reading *reading, const char *text, int64_t *starts_at);

/* False after reporting `fault`, unless it is NULL. */
bool start_check(struct input *input, const struct input_row *row, const char *text, const char *fault);

/* Marks the rows that turn out to be bad. False if the file cannot be used at all. */
G_GNUC_WARN_UNUSED_RESULT bool settle_file(struct reading *reading, const char *name);
