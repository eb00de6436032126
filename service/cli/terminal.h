/* What the subcommands print. Ids, cells and a server's answers are other people's text, so nothing reaches
 * the terminal without its control characters escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum exit_code {
    EXIT_CODE_OK,
    EXIT_CODE_REFUSED,     /* bad input, or a local file that cannot be used; nothing changed */
    EXIT_CODE_USAGE,       /* a wrong command line */
    EXIT_CODE_NOT_FOUND,   /* no such price or batch */
    EXIT_CODE_DENIED,      /* the token is missing, wrong or read-only */
    EXIT_CODE_CONFLICT,    /* a condition failed, a sale is running, or a revert skipped products */
    EXIT_CODE_UNAVAILABLE, /* the service could not be reached or could not serve; nothing changed */
    EXIT_CODE_UNFINISHED,  /* some or all of a write may stand */
};

/* Appends `text` with controls, direction marks and invalid bytes written as \xNN. */
void terminal_escape(GString *out, const char *text);

/* One line on standard error. terminal_fail() names the program first, and returns `exit_code`. */
G_GNUC_PRINTF(1, 2) void terminal_note(const char *format, ...);
G_GNUC_PRINTF(2, 3) enum exit_code terminal_fail(enum exit_code exit_code, const char *format, ...);

/* "" or "s". */
const char *terminal_plural(uint64_t count);

/* Aligned columns on standard output. */
struct table;

/* `headings` are separated by tabs. */
struct table *table_new(const char *headings);

/* Cells fill the rows from left to right. */
G_GNUC_PRINTF(2, 3) void table_add(struct table *table, const char *format, ...);

/* Prints the table, unless it has no rows, and frees it. */
void table_finish(struct table *table);

/* A bar on standard error, if that is a terminal. */
struct progress {
    const char *label;
    uint64_t total; /* 0: not known */
    uint64_t done;
    int64_t drawn_at;
};

void progress_add(struct progress *progress, uint64_t count);
void progress_clear(void);
