/* GET /healthz, /readyz, /metrics and /status: what an instance says about itself. */
#include "base/clock.h"
#include "base/text.h"
#include "coherence/heartbeat.h"
#include "http/common/render.h"
#include "http/routes/routes.h"
#include "outside/outside.h"

#include <inttypes.h>

static bool is_leased(const struct api *api) {
    return coherence_view(api->coherence, clock_ms()).leased;
}

static bool mysql_is_up(const struct api *api) {
    return is_leased(api) && !coherence_mysql_is_down(api->coherence);
}

static const char *json_bool(bool value) {
    return value ? "true" : "false";
}

void handle_health(struct request *request) {
    request_reply_json(request, 200, g_string_new("{\"status\":\"alive\"}"));
}

void handle_ready(struct request *request) {
    const struct api *api = api_of(request);
    if (request->worker->server->draining)
        problem_reply(request, PROBLEM_NOT_READY, "This instance is stopping.");
    else if (heartbeat_has_conflict(api->coherence->heartbeat))
        problem_reply(request, PROBLEM_NOT_READY,
                      "Other instances use this database through another MySQL server.");
    else if (is_leased(api) || (api->coherence->redis_up && api->coherence->log_read_at))
        request_reply_json(request, 200, g_string_new("{\"status\":\"ready\"}"));
    else
        problem_reply(request, PROBLEM_NOT_READY, "Neither MySQL nor Redis can be read.");
}

void handle_metrics(struct request *request) {
    const struct api *api = api_of(request);
    metric_set(METRIC_LEASED, is_leased(api));
    metric_set(METRIC_MYSQL_UP, mysql_is_up(api));
    metric_set(METRIC_REDIS_UP, api->coherence->redis_up);
    metric_set(METRIC_WRITES_NEED_REDIS, roster_needs_redis(api->coherence->roster));
    GString *body = g_string_sized_new(16384);
    metrics_append(body);
    request_reply(request, 200, "text/plain; version=0.0.4; charset=utf-8", body);
}

static void render_instances(GString *body, struct coherence *coherence) {
    g_autoptr(GArray) instances = roster_list(coherence->roster, ROSTER_LIVE);
    for (unsigned i = 0; i < instances->len; i++) {
        const struct instance *instance = &g_array_index(instances, struct instance, i);
        render_comma(body);
        g_string_append_printf(body, "{\"id\":%" PRIu64 ",\"revision\":%" PRIu64 ",\"self\":%s,\"name\":",
                               instance->id, instance->applied, json_bool(instance->id == coherence->id));
        render_text(body, instance->name);
        g_string_append_c(body, '}');
    }
}

static void render_store(GString *body, const char *name, bool up, const char *cause) {
    g_string_append_printf(body, "\"%s\":{\"up\":%s", name, json_bool(up));
    if (cause) {
        TEXT_APPEND(body, ",\"cause\":");
        text_append_json(body, cause);
    }
    TEXT_APPEND(body, "},");
}

void handle_status(struct request *request) {
    const struct api *api = api_of(request);
    struct position position = floors_position(api->coherence->floors);
    const char *mode = outside_mode_name(api->outside);
    GString *body = g_string_new(NULL);
    g_string_printf(body,
                    "{\"version\":\"" PRICED_VERSION "\",\"instance\":%" PRIu64
                    ",\"leased\":%s,\"epoch\":%" PRIu64 ",\"revision\":%" PRIu64
                    ",\"outside\":{\"mode\":\"%s\"},",
                    api->coherence->id, json_bool(is_leased(api)), position.epoch, position.revision, mode);
    g_autofree char *mysql_cause = notice_get(&api->coherence->mysql_problem);
    bool mysql_up = mysql_is_up(api);
    render_store(body, "mysql", mysql_up, mysql_up ? NULL : mysql_cause);
    g_autofree char *redis_cause = notice_get(&api->coherence->redis_problem);
    render_store(body, "redis", api->coherence->redis_up, redis_cause);
    g_string_append_printf(body, "\"caller\":{\"name\":\"%s\",\"role\":\"%s\",\"every_list\":%s},",
                           request->caller->name, role_names[request->caller->access],
                           json_bool(!request->caller->lists));
    render_lists(body, request);
    TEXT_APPEND(body, ",\"instances\":[");
    render_instances(body, api->coherence);
    request_reply_json(request, 200, g_string_append(body, "]}"));
}
