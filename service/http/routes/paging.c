#include "http/routes/paging.h"

#include "base/text.h"
#include "http/routes/render.h"

#include <inttypes.h>

enum { USUAL_LIMIT = 100, MOST_LIMIT = 1000 };

bool paging_number(struct request *request, enum param param, unsigned least, unsigned most,
                   unsigned *number) {
    const char *text = request->params[param];
    uint64_t given = *number;
    if (text && !(text_take_number(&text, '\0', &given) && given >= least && given <= most)) {
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be a whole number from %u to %u.",
                      param_names[param], least, most);
        return false;
    }
    *number = (unsigned)given;
    return true;
}

bool paging_limit(struct request *request, unsigned *limit) {
    *limit = USUAL_LIMIT;
    return paging_number(request, PARAM_LIMIT, 1, MOST_LIMIT, limit);
}

static bool take_row(const char **text, char separator, uint64_t *revision, uint64_t *nonce) {
    const char *rest = *text;
    bool taken =
        text_take_number(&rest, '-', revision) && text_take_number(&rest, separator, nonce) && *nonce > 0;
    *text = taken ? rest : *text;
    return taken;
}

bool paging_take_cursor(const char **text, char separator, struct cursor *cursor) {
    return take_row(text, separator, &cursor->revision, &cursor->nonce) ||
           (take_row(text, '_', &cursor->revision, &cursor->nonce) &&
            take_row(text, separator, &cursor->seen_revision, &cursor->seen_nonce));
}

void paging_append_cursor(GString *out, struct cursor cursor) {
    g_string_append_printf(out, "%" PRIu64 "-%" PRIu64, cursor.revision, cursor.nonce);
    if (cursor.seen_nonce)
        g_string_append_printf(out, "_%" PRIu64 "-%" PRIu64, cursor.seen_revision, cursor.seen_nonce);
}

void paging_refuse_after(struct request *request) {
    problem_reply(request, PROBLEM_BAD_PARAMETER,
                  "\"after\" must be the \"next\" of an earlier page of this route, exactly as it came.");
}

/* The log's columns hold bytes, and whoever can write to MySQL chooses them. */
static void append_text(GString *body, const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        text_append_json(body, valid);
    else
        TEXT_APPEND(body, "null");
}

void paging_add_change(void *body, const struct price_change *change) {
    int64_t at = change->after.updated_at;
    render_comma(body);
    TEXT_APPEND(body, "{");
    render_change(body, change->key, &change->before, &change->after, at);
    TEXT_APPEND(body, ",\"version\":");
    text_append_number(body, change->after.version);
    TEXT_APPEND(body, ",\"changed_at\":\"");
    text_append_time(body, at);
    TEXT_APPEND(body, "\",\"actor\":");
    append_text(body, change->author.actor);
    TEXT_APPEND(body, ",\"source\":");
    append_text(body, change->author.source);
    TEXT_APPEND(body, ",\"batch\":");
    append_text(body, change->author.batch);
    TEXT_APPEND(body, "}");
}

void paging_end_changes(GString *body, const struct cursor *next, bool has_more) {
    g_string_append_printf(body, "],\"has_more\":%s,\"next\":%s", has_more ? "true" : "false",
                           next ? "\"" : "null");
    if (next)
        paging_append_cursor(body, *next);
    g_string_append(body, next ? "\"}" : "}");
}

bool paging_reply_failure(struct request *request, enum db_call_result result, const struct page *page) {
    if (result == DB_CALL_NO_MYSQL)
        problem_reply(request, PROBLEM_UNAVAILABLE, "The MySQL primary did not answer; try again.");
    else if (result == DB_CALL_OVERLOADED)
        problem_reply(request, PROBLEM_OVERLOADED, "Too many queries are waiting; try again.");
    else if (page->gone)
        problem_reply(request, PROBLEM_CURSOR_GONE,
                      "The history at this cursor was pruned, or replaced by a restore. Start again with GET "
                      "/prices, and follow its \"changes_after\".");
    return request->response != NULL;
}
