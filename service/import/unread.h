/* Judges the columns that are not read, by their headings and by what they hold. One that could change what
 * is charged, or when, stops the import. Each column costs a few counters, however long the file is. */
#pragma once

#include "import/columns.h"

struct unread;

/* What was read from a row. An amount that it lacks is 0. */
struct row_prices {
    money regular, sale;
    bool has_sale;
    bool starts_later;               /* its regular price is, or may be, a scheduled one */
    const struct currency *currency; /* or NULL */
};

/* `columns` and `options` must outlast it. */
struct unread *unread_new(const struct columns *columns, const struct import_options *options);
void unread_free(struct unread *unread);

/* Takes a column out of the judging, since the user has given it a meaning. */
void unread_exempt(struct unread *unread, size_t column);

void unread_add_row(struct unread *unread, const struct sheet_row *row, const struct row_prices *prices);

/* False after reporting each column that stops the import, with the flag for each way to read it. */
G_GNUC_WARN_UNUSED_RESULT bool unread_judge(const struct unread *unread, struct import_report *report);
