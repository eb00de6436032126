/* Prints a page with its generated parts brought up to date from the service's own tables.
 * A part runs from a line that holds "BEGIN <part>" to the next that holds "END". */
#include "base/metrics.h"
#include "base/settings.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct series {
    const char *kind, *name, *labels, *help;
} all_series[] = {
#define X(id, kind, name, labels, help) {#kind, name, labels, help},
    METRICS(X)
#undef X
        {0}};

static char *describe(const struct setting *setting) {
    GString *text = g_string_new(setting->help);
    if (setting->type == SETTING_NUMBER)
        g_string_append_printf(text, " (%" PRId64 " to %" PRId64 ")", setting->min, setting->max);
    g_string_append(text, setting->type == SETTING_SECRET ? ". A secret." : ".");
    return g_string_free(text, FALSE);
}

static void settings_as_markdown(GString *out) {
    g_string_append(out, "| Variable | Flag | Default | Meaning |\n|---|---|---|---|\n");
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        g_autofree char *variable = settings_variable(setting->name);
        g_autofree char *meaning = describe(setting);
        const char *quote = *setting->fallback ? "`" : "";
        g_string_append_printf(out, "| `%s` | `--%s` | %s%s%s | %s |\n", variable, setting->name, quote,
                               setting->fallback, quote, meaning);
    }
}

static void metrics_as_markdown(GString *out) {
    g_string_append(out, "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
    for (const struct series *series = all_series; series->name;) {
        const struct series *first = series;
        g_autofree char *type =
            g_ascii_strdown(strcmp(first->kind, "MILLISECONDS") == 0 ? "gauge" : first->kind, -1);
        g_string_append_printf(out, "| `priced_%s` | %s | ", first->name, type);
        for (; series->name && strcmp(series->name, first->name) == 0; series++) {
            g_auto(GStrv) label = g_strsplit_set(series->labels, "=\"", -1);
            if (!*label)
                continue;
            if (series == first)
                g_string_append_printf(out, "`%s`:", label[0]);
            g_string_append_printf(out, "%s %s", series == first ? "" : ",", label[2]);
        }
        g_string_append_printf(out, " | %s |\n", first->help);
    }
}

static void append_roff_item(GString *out, const char *term, const char *meaning) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s\n%s", term, meaning);
    g_string_replace(text, "\\", "\\e", 0);
    g_string_replace(text, "-", "\\-", 0);
    g_string_replace(text, "`", "", 0);
    g_string_replace(text, "\n", "\n\\&", 0);
    g_string_append_printf(out, ".TP\n.B %s\n", text->str);
}

static void settings_as_roff(GString *out) {
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        g_autofree char *variable = settings_variable(setting->name);
        g_autofree char *term = g_strdup_printf("--%s, %s%s%s", setting->name, variable,
                                                *setting->fallback ? "=" : "", setting->fallback);
        g_autofree char *meaning = describe(setting);
        append_roff_item(out, term, meaning);
    }
}

static void commands_as_roff(GString *out) {
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        g_autofree char *meaning = g_strconcat(command->summary, ".", NULL);
        append_roff_item(out, command->name, meaning);
    }
}

static const struct part {
    const char *marker;
    void (*append)(GString *out);
} parts[] = {
    {"BEGIN settings table", settings_as_markdown},
    {"BEGIN metrics table", metrics_as_markdown},
    {"BEGIN settings list", settings_as_roff},
    {"BEGIN commands list", commands_as_roff},
};

int main(int argc, char **argv) {
    g_autofree char *page = NULL;
    g_autoptr(GError) error = NULL;
    if (argc != 2 || !g_file_get_contents(argv[1], &page, NULL, &error)) {
        (void)fprintf(stderr, "%s\n", error ? error->message : "Usage: manual PAGE");
        return EXIT_FAILURE;
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(page), "\n", -1);
    g_autoptr(GString) out = g_string_new(NULL);
    bool in_part = false;
    for (char **line = lines; *line; line++) {
        if (in_part && !strstr(*line, " END"))
            continue;
        in_part = false;
        g_string_append_printf(out, "%s\n", *line);
        for (const struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
            if (strstr(*line, part->marker)) {
                part->append(out);
                in_part = true;
            }
        }
    }
    if (in_part)
        (void)fprintf(stderr, "%s: a generated part has no END\n", argv[1]);
    return !in_part && fputs(out->str, stdout) >= 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
