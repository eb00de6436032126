#include "cli/table_pages.h"

#include "base/text.h"

#include <string.h>

enum { PAGES_AT_ONCE = 3 };

struct reading {
    struct remote *remote;
    const struct import_page *next, *end;
    GString *path;
    struct progress *progress;
};

static bool next_page(void *context, struct exchange *exchange) {
    struct reading *reading = context;
    if (reading->next == reading->end)
        return false;
    const struct import_page *page = reading->next++;
    g_string_printf(reading->path, "/prices/table?list=%s&limit=%u", page->list, page->limit);
    if (*page->after)
        g_string_append_uri_escaped(g_string_append(reading->path, "&after="), page->after, NULL, FALSE);
    *exchange = (struct exchange){.method = "GET",
                                  .path = reading->path->str,
                                  .omit_list = true,
                                  .wants_text = true,
                                  .tag = (void *)page};
    return true;
}

/* Hands over the line at `*text`, which it cuts into fields, and moves past it. */
static bool take_line(const struct import_page *page, char **text) {
    enum { ID, VERSION, CURRENCY, REGULAR, SALES, STATUS, FIELDS };
    const char *fields[FIELDS];
    size_t lengths[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        char *end = strchr(*text, i == STATUS ? '\n' : '\t');
        if (!end)
            return false;
        fields[i] = *text;
        lengths[i] = (size_t)(end - *text);
        *end = '\0';
        *text = end + 1;
    }
    struct price price = {.currency = currency_find(fields[CURRENCY], lengths[CURRENCY]),
                          .plan = fields[SALES]};
    if (product_id_fault(fields[ID], lengths[ID]) || strcmp(fields[ID], page->after) <= 0 ||
        !price.currency || !text_take_number(&fields[VERSION], '\0', &price.version) ||
        money_parse(fields[REGULAR], lengths[REGULAR], &price.regular) != MONEY_OK)
        return false;
    page->take(page->context, fields[ID], &price, (enum row_status)(*fields[STATUS] - '0'));
    return true;
}

static enum exit_code take_page(void *context, struct exchange *exchange) {
    struct reading *reading = context;
    enum exit_code exit_code = remote_exit_code(reading->remote, exchange);
    uint64_t lines = 0;
    for (char *text = exchange->text; exit_code == EXIT_CODE_OK && *text; lines++)
        if (!take_line(exchange->tag, &text))
            return terminal_fail(EXIT_CODE_UNAVAILABLE,
                                 "the answer is not a table of prices; is that priced?");
    progress_add(reading->progress, lines);
    return exit_code;
}

enum exit_code table_pages_read(struct remote *remote, const struct import_page *pages, size_t count,
                                struct progress *progress) {
    g_autoptr(GString) path = g_string_new(NULL);
    struct reading reading = {remote, pages, pages + count, path, progress};
    return remote_run(remote, &(struct pipeline){PAGES_AT_ONCE, next_page, take_page, &reading});
}
