/* Where the importer's findings go. The importer prints nothing itself. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum finding {
    FINDING_NOTE,  /* information, such as which columns are read */
    FINDING_FAULT, /* a bad row; the import goes on to find the others, but writes no more */
    FINDING_ERROR, /* the options or the whole file cannot be used */
};

struct import_report {
    /* `line` counts from 1, and is 0 if the finding is about no one line. `message` lasts until the call
     * returns. It quotes the file, so it may hold control characters and invalid UTF-8. */
    void (*add)(struct import_report *report, enum finding finding, unsigned line, const char *message);
    /* These two may be NULL. `option` is a name of import_option_table, and the other texts are as `message`.
     * A choice belongs to the next finding. It has no `value` if the user has to supply one. A column has no
     * `option` if it is not read, and "other" if it is read as something that no option names. */
    void (*add_choice)(struct import_report *report, const char *column, const char *option,
                       const char *value);
    void (*add_column)(struct import_report *report, const char *heading, const char *example,
                       const char *option);
    uint64_t faults; /* so far, including the one being added */
};

G_GNUC_PRINTF(4, 5)
void report_add(struct import_report *report, enum finding finding, unsigned line, const char *format, ...);

#define report_note(report, ...) report_add(report, FINDING_NOTE, 0, __VA_ARGS__)
#define report_fault(report, line, ...) report_add(report, FINDING_FAULT, line, __VA_ARGS__)
#define report_error(report, ...) report_add(report, FINDING_ERROR, 0, __VA_ARGS__)
