#include "http/server/problem.h"

#include "base/log.h"
#include "base/text.h"

enum { MOST_FAULTS_LISTED = 1000 };

static const struct description {
    unsigned status;
    const char *code, *title;
} descriptions[] = {
#define X(id, status, code, title) {status, code, title},
    PROBLEMS(X)
#undef X
};

G_GNUC_PRINTF(1, 0) static char *format_detail(const char *format, va_list values) {
    g_autofree char *text = g_strdup_vprintf(format, values);
    return g_utf8_make_valid(text, -1);
}

void problem_reply_with(struct request *request, enum problem problem, const char *detail,
                        const char *members) {
    const struct description *about = &descriptions[problem];
    GString *body = g_string_sized_new(256);
    g_string_printf(
        body,
        "{\"type\":\"urn:priced:problem:%s\",\"title\":\"%s\",\"status\":%u,\"code\":\"%s\",\"detail\":",
        about->code, about->title, about->status, about->code);
    text_append_json(body, detail);
    if (members)
        g_string_append_printf(body, ",%s", members);
    TEXT_APPEND(body, "}\n");
    request_reply(request, about->status, "application/problem+json", body);
    if (about->status == 503)
        request_add_header(request, "Retry-After", "1");
    if (about->status == 415)
        request_add_header(request, "Accept-Encoding", "identity");
    if (about->status == 401)
        request_add_header(request, "WWW-Authenticate", "Bearer realm=\"priced\"");
    if (about->status >= 500 && problem != PROBLEM_NOT_READY)
        LOG(LOG_WARN, "a request failed", "request_id", request_id(request), "method", request->method,
            "path", request->path, "code", about->code, "detail", detail);
}

bool problem_reply(struct request *request, enum problem problem, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *detail = format_detail(format, values);
    va_end(values);
    problem_reply_with(request, problem, detail, NULL);
    return false;
}

static char *make_pointer(const char *parent, const char *field) {
    if (!field)
        return g_strdup(parent);
    g_autofree char *cut = g_strndup(field, 64);
    g_autoptr(GString) escaped = g_string_new(cut);
    g_string_replace(escaped, "~", "~0", 0);
    g_string_replace(escaped, "/", "~1", 0);
    g_autofree char *pointer = g_strconcat(parent, "/", escaped->str, NULL);
    return g_utf8_make_valid(pointer, -1);
}

void faults_add(struct faults *faults, enum problem problem, const char *parent, const char *field,
                const char *format, ...) {
    if (++faults->count > MOST_FAULTS_LISTED)
        return;
    va_list values;
    va_start(values, format);
    g_autofree char *detail = format_detail(format, values);
    va_end(values);
    g_autofree char *pointer = make_pointer(parent, field);
    if (faults->count == 1) {
        faults->first = problem;
        faults->first_detail = *parent ? g_strdup_printf("%s: %s", pointer, detail) : g_strdup(detail);
        faults->items = g_string_new("\"errors\":[");
    }
    g_string_append(faults->items, faults->count == 1 ? "{\"pointer\":" : ",{\"pointer\":");
    text_append_json(faults->items, pointer);
    g_string_append_printf(faults->items, ",\"code\":\"%s\",\"detail\":", descriptions[problem].code);
    text_append_json(faults->items, detail);
    g_string_append_c(faults->items, '}');
}

bool faults_reply(struct faults *faults, struct request *request) {
    if (faults->count == 0)
        return false;
    problem_reply_with(request, faults->first, faults->first_detail,
                       g_string_append_c(faults->items, ']')->str);
    g_free(faults->first_detail);
    g_string_free(faults->items, TRUE);
    *faults = (struct faults){0};
    return true;
}
