#include "cli/terminal.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void terminal_escape(GString *out, const char *text) {
    while (*text) {
        gunichar letter = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(letter);
        if (valid && !g_unichar_iscntrl(letter) && g_unichar_type(letter) != G_UNICODE_FORMAT) {
            g_string_append_unichar(out, letter);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

G_GNUC_PRINTF(2, 0) static char *format_escaped(const char *prefix, const char *format, va_list values) {
    g_autofree char *text = g_strdup_vprintf(format, values);
    GString *out = g_string_new(prefix);
    terminal_escape(out, text);
    return g_string_free(out, FALSE);
}

static void print_line(char *line) {
    progress_clear();
    fprintf(stderr, "%s\n", line);
    g_free(line);
}

void terminal_note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_line(format_escaped("", format, values));
    va_end(values);
}

enum exit_code terminal_fail(enum exit_code exit_code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_line(format_escaped("priced: ", format, values));
    va_end(values);
    return exit_code;
}

const char *terminal_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

struct table {
    size_t columns;
    GPtrArray *cells;
};

struct table *table_new(const char *headings) {
    struct table *table = g_new(struct table, 1);
    g_auto(GStrv) names = g_strsplit(headings, "\t", -1);
    *table = (struct table){g_strv_length(names), g_ptr_array_new_with_free_func(g_free)};
    for (char **name = names; *name; name++)
        table_add(table, "%s", *name);
    return table;
}

void table_add(struct table *table, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_ptr_array_add(table->cells, format_escaped("", format, values));
    va_end(values);
}

static size_t width_on_screen(const char *text) {
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        if (!g_unichar_iszerowidth(letter))
            width += g_unichar_iswide(letter) ? 2 : 1;
    }
    return width;
}

void table_finish(struct table *table) {
    size_t count = table->cells->len > table->columns ? table->cells->len : 0;
    size_t *widths = g_new0(size_t, table->columns);
    for (size_t i = 0; i < count; i++) {
        size_t width = width_on_screen(table->cells->pdata[i]);
        widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *cell = table->cells->pdata[i];
        int padding = (int)(widths[i % table->columns] - width_on_screen(cell)) + 2;
        g_string_append_printf(line, "%s%*s", cell, padding, "");
        if ((i + 1) % table->columns == 0) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_free(widths);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

void progress_add(struct progress *progress, uint64_t count) {
    enum { REDRAW_MS = 100 };
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;
    progress->done += count;
    if (clock_ms() - progress->drawn_at < REDRAW_MS || !isatty(STDERR_FILENO))
        return;
    progress->drawn_at = clock_ms();
    if (progress->total == 0) {
        fprintf(stderr, "\r%s %" PRIu64, progress->label, progress->done);
        return;
    }
    int filled = (int)(progress->done * (uint64_t)width / progress->total);
    fprintf(stderr, "\r%s [%-*.*s] %" PRIu64 "/%" PRIu64, progress->label, width, filled, bar, progress->done,
            progress->total);
}

void progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
