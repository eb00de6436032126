/* The options that would settle a finding, as data, for a caller that lets its user pick one. Each call is
 * about the finding that is reported next. */
#pragma once

#include "import/report.h"

/* Offers `flag`, such as "--id-column", with this value. */
void choices_offer(struct import_report *report, const char *flag, const char *value);

/* Offers each flag that `advice` names, with each value that it can take. `advice` may be NULL, and must not
 * quote the file. `column` is the heading that it is about, or NULL. */
void choices_offer_advice(struct import_report *report, const char *advice, const char *column);
