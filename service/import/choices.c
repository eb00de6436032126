#include "import/choices.h"

#include "import/options.h"

#include <string.h>

void choices_offer(struct import_report *report, const char *flag, const char *value) {
    if (report->add_choice)
        report->add_choice(report, NULL, flag + strlen("--"), value);
}

static void offer_option(struct import_report *report, const struct import_option *option,
                         const char *column) {
    if (g_str_has_suffix(option->name, "-column")) {
        report->add_choice(report, column, option->name, column);
    } else if (option->placeholder && strchr(option->placeholder, '|')) {
        g_auto(GStrv) values = g_strsplit(option->placeholder, "|", -1);
        for (char **value = values; *value; value++)
            report->add_choice(report, column, option->name, *value);
    } else {
        report->add_choice(report, column, option->name, option->placeholder ? NULL : "true");
    }
}

void choices_offer_advice(struct import_report *report, const char *advice, const char *column) {
    const struct import_option *previous = NULL;
    while (report->add_choice && advice && (advice = strstr(advice, "--"))) {
        advice += strlen("--");
        g_autofree char *name = g_strndup(advice, strspn(advice, G_CSET_a_2_z "-"));
        const struct import_option *option = import_option_find(name);
        if (option && option != previous)
            offer_option(report, option, column);
        previous = option;
    }
}
