/* GET /console/{file}: the web console's files, which are built into the binary. GET / leads there. */
#include "base/util.h"
#include "http/routes/routes.h"

#include <string.h>

/* Each is served under its own name, without its folder. */
// clang-format off
#define CONSOLE_FILES(X) \
    X(activity_js, "activity/activity.js") \
    X(batch_js, "activity/batch.js") \
    X(undo_js, "activity/undo.js") \
    X(app_js, "app.js") \
    X(address_js, "common/address.js") \
    X(api_js, "common/api.js") \
    X(changes_js, "common/changes.js") \
    X(chinese_js, "common/chinese.js") \
    X(format_js, "common/format.js") \
    X(hooks_js, "common/hooks.js") \
    X(language_js, "common/language.js") \
    X(parts_js, "common/parts.js") \
    X(states_js, "common/states.js") \
    X(health_js, "health/health.js") \
    X(icon_svg, "icon.svg") \
    X(choices_js, "import/choices.js") \
    X(import_js, "import/import.js") \
    X(preview_js, "import/preview.js") \
    X(upload_js, "import/upload.js") \
    X(index_html, "index.html") \
    X(lists_js, "lists/lists.js") \
    X(chart_js, "prices/chart.js") \
    X(draft_js, "prices/draft.js") \
    X(edit_js, "prices/edit.js") \
    X(export_js, "prices/export.js") \
    X(prices_js, "prices/prices.js") \
    X(product_js, "prices/product.js") \
    X(base_css, "styles/base.css") \
    X(parts_css, "styles/parts.css") \
    X(views_css, "styles/views.css") \
    X(hooks_mjs, "vendor/hooks.mjs") \
    X(htm_mjs, "vendor/htm.mjs") \
    X(preact_mjs, "vendor/preact.mjs")
// clang-format on

#define EMBED_FILE(name, path) EMBED(console_##name, "service/console/" path);
#define LIST_FILE(name, path) {"/" path, console_##name},

CONSOLE_FILES(EMBED_FILE)

static const struct file { const char *path, *text; } files[] = {CONSOLE_FILES(LIST_FILE)};

static const char *const headers[][2] = {
    /* The hash is that of the import map in index.html. */
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self' 'sha256-Qk6CRCQltLwMuUNMcTA603v4udepa0kQcl6V7Fhd4to='; "
     "style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
     "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    /* With no-referrer, a browser may send "Origin: null", which does not count as local. */
    {"Referrer-Policy", "same-origin"},
};

static const struct file *find_file(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (strcmp(strrchr(files[i].path, '/') + 1, name) == 0)
            return &files[i];
    return NULL;
}

static const char *content_type(const struct file *file) {
    if (g_str_has_suffix(file->path, ".html"))
        return "text/html; charset=utf-8";
    if (g_str_has_suffix(file->path, ".css"))
        return "text/css; charset=utf-8";
    return g_str_has_suffix(file->path, ".svg") ? "image/svg+xml" : "text/javascript; charset=utf-8";
}

static bool is_on(struct request *request) {
    return request->worker->server->settings->console ||
           problem_reply(request, PROBLEM_NO_ROUTE,
                         "The console is turned off. /openapi.json lists every route.");
}

void handle_home(struct request *request) {
    if (!is_on(request))
        return;
    request_reply(request, 302, NULL, NULL);
    request_add_header(request, "Location", "console/");
}

void handle_console(struct request *request) {
    if (!is_on(request))
        return;
    const struct file *file = find_file(*request->segment ? request->segment : "index.html");
    if (!file) {
        problem_reply(request, PROBLEM_NO_ROUTE, "The console has no such file.");
        return;
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, file->text, -1);
    g_autofree char *etag = g_strdup_printf("\"%.24s\"", digest);
    const char *held = request->headers[HEADER_IF_NONE_MATCH];
    request_reply(request, held && etag_listed(held, etag, true) ? 304 : 200, content_type(file),
                  g_string_new(file->text));
    request_add_header(request, "ETag", etag);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        request_add_header(request, headers[i][0], headers[i][1]);
}
