#include "import/report.h"

void report_add(struct import_report *report, enum finding finding, unsigned line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    report->faults += finding == FINDING_FAULT;
    report->add(report, finding, line, message);
}
