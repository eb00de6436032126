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
    uint64_t faults; /* so far, including the one being added */
};

G_GNUC_PRINTF(4, 5)
void report_add(struct import_report *report, enum finding finding, unsigned line, const char *format, ...);

#define report_note(report, ...) report_add(report, FINDING_NOTE, 0, __VA_ARGS__)
#define report_fault(report, line, ...) report_add(report, FINDING_FAULT, line, __VA_ARGS__)
#define report_error(report, ...) report_add(report, FINDING_ERROR, 0, __VA_ARGS__)
