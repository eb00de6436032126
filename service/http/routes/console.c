/* GET /console/{file}: the web console's files, which are built into the binary. GET / leads there. */
#include "base/util.h"
#include "http/routes/routes.h"

EMBED(console_index, "service/console/index.html");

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
    if (*request->segment)
        problem_reply(request, PROBLEM_NO_ROUTE, "The console has no such file.");
    else
        request_reply(request, 200, "text/html; charset=utf-8", g_string_new(console_index));
}
