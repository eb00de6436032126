#include "http/routes/routes.h"

#include "http/common/response_cache.h"
#include "read/reader.h"

#define TAKES(param) (1U << PARAM_##param)
#define PAGED (TAKES(LIST) | TAKES(AFTER) | TAKES(LIMIT))
#define WRITING (TAKES(LIST) | TAKES(FORCE) | TAKES(REASON))
#define GUARDED (WRITING | TAKES(MAX_MOVE))

enum { SMALL_BODY = 16 << 10, LARGE_BODY = 1 << 20, FILE_BODY = 512 << 20 };

// clang-format off
const struct route routes[] = {
    {"GET", "/products/{id}/price", handle_get_price, ACCESS_PRICES, SCOPE_ONE_LIST, TAKES(LIST) | TAKES(SALES) | TAKES(AT), 0, METRIC_READ_SECONDS, false},
    {"POST", "/prices/lookup", handle_lookup, ACCESS_PRICES, SCOPE_ONE_LIST, TAKES(LIST) | TAKES(PARTIAL), LARGE_BODY, METRIC_READ_SECONDS, false},
    {"GET", "/prices/lookup", handle_get_lookup, ACCESS_PRICES, SCOPE_ONE_LIST, TAKES(LIST) | TAKES(PARTIAL) | TAKES(IDS), 0, METRIC_READ_SECONDS, false},
    {"PUT", "/products/{id}/price", handle_put_price, ACCESS_WRITE, SCOPE_ONE_LIST, GUARDED, SMALL_BODY, METRIC_WRITE_SECONDS, false},
    {"DELETE", "/products/{id}/price", handle_delete_price, ACCESS_WRITE, SCOPE_ONE_LIST, GUARDED, 0, METRIC_WRITE_SECONDS, false},
    {"PATCH", "/prices", handle_bulk_write, ACCESS_WRITE, SCOPE_ONE_LIST, GUARDED | TAKES(DRY_RUN) | TAKES(BATCH), LARGE_BODY, METRIC_WRITE_SECONDS, false},
    {"POST", "/imports", handle_import, ACCESS_WRITE, SCOPE_ONE_LIST, TAKES(LIST) | TAKES(OTHERS), FILE_BODY, METRIC_OTHER_SECONDS, true},
    {"POST", "/prices/warm", handle_warm, ACCESS_WRITE, SCOPE_ONE_LIST, TAKES(LIST), LARGE_BODY, METRIC_OTHER_SECONDS, false},
    {"POST", "/batches/{batch}/revert", handle_revert, ACCESS_WRITE, SCOPE_EACH_LIST, WRITING | TAKES(MISTAKE), 0, METRIC_OTHER_SECONDS, false},
    {"DELETE", "/sales/{name}", handle_cancel_sale, ACCESS_WRITE, SCOPE_ONE_LIST, TAKES(LIST) | TAKES(REASON), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/sales", handle_sales, ACCESS_READ, SCOPE_ONE_LIST, TAKES(LIST), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/prices", handle_listing, ACCESS_READ, SCOPE_ONE_LIST, PAGED | TAKES(PREFIX) | TAKES(CSV), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/prices/table", handle_table, ACCESS_READ, SCOPE_ONE_LIST, PAGED, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/products/{id}/price/history", handle_history, ACCESS_READ, SCOPE_ONE_LIST, PAGED, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/batches", handle_batches, ACCESS_READ, SCOPE_EACH_LIST, PAGED, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/batches/{batch}/changes", handle_batch_changes, ACCESS_READ, SCOPE_EACH_LIST, PAGED, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/changes", handle_changes, ACCESS_READ, SCOPE_ONE_LIST, PAGED | TAKES(WAIT), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/lists", handle_lists, ACCESS_READ, SCOPE_EACH_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/lists/{name}", handle_get_list, ACCESS_READ, SCOPE_PATH_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"PUT", "/lists/{name}", handle_put_list, ACCESS_ADMIN, SCOPE_PATH_LIST, TAKES(REASON), SMALL_BODY, METRIC_OTHER_SECONDS, false},
    {"DELETE", "/lists/{name}", handle_delete_list, ACCESS_ADMIN, SCOPE_PATH_LIST, TAKES(REASON), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/lists/{name}/history", handle_list_history, ACCESS_READ, SCOPE_PATH_LIST, TAKES(AFTER) | TAKES(LIMIT), 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/healthz", handle_health, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/readyz", handle_ready, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/metrics", handle_metrics, ACCESS_PRICES, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/status", handle_status, ACCESS_READ, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/openapi.json", handle_openapi, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/console/{file}", handle_console, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/console", handle_home, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {"GET", "/", handle_home, ACCESS_ANYONE, SCOPE_NO_LIST, 0, 0, METRIC_OTHER_SECONDS, false},
    {0},
};
// clang-format on

void *routes_state_new(const struct worker_context *worker, const void *shared) {
    struct api *api = g_memdup2(shared, sizeof *api);
    api->steps = steps_new(api->redis, worker->loop);
    api->reader = reader_new(api->reads, api->steps, worker->loop);
    api->list_checker = list_checker_new(api->reads, api->steps, worker->loop);
    api->response_cache = response_cache_new(worker->server->settings);
    api->feed = feed_new(worker, api);
    return api;
}

void routes_state_free(void *state) {
    g_autofree struct api *api = state;
    steps_free(api->steps);
    g_free(api->reader);
    list_checker_free(api->list_checker);
    feed_free(api->feed);
    response_cache_free(api->response_cache);
}
