#include "base/util.h"
#include "http/routes/routes.h"

EMBED(openapi_json, "service/http/routes/openapi.json");

void handle_openapi(struct request *request) {
    request_reply(request, 200, "application/json", g_string_new(openapi_json));
}
