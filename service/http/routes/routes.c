#include "http/routes/routes.h"

#include "http/routes/handlers.h"

#define TAKES(param) (1U << PARAM_##param)
#define PAGED (TAKES(LIST) | TAKES(AFTER) | TAKES(LIMIT))

enum { SMALL_BODY = 16 << 10, LARGE_BODY = 1 << 20 };

const char *const param_names[PARAM_COUNT] = {"list", "sales", "dry_run", "batch", "after", "limit", "wait"};

// clang-format off
const struct route routes[] = {
    {"GET", "/products/{id}/price", handle_get, ACCESS_PRICES, TAKES(LIST) | TAKES(SALES), 0, METRIC_READ_SECONDS},
    {"POST", "/prices/lookup", handle_lookup, ACCESS_PRICES, TAKES(LIST), LARGE_BODY, METRIC_READ_SECONDS},
    {"PUT", "/products/{id}/price", handle_put, ACCESS_WRITE, TAKES(LIST), SMALL_BODY, METRIC_WRITE_SECONDS},
    {"DELETE", "/products/{id}/price", handle_delete, ACCESS_WRITE, TAKES(LIST), 0, METRIC_WRITE_SECONDS},
    {"PATCH", "/prices", handle_patch, ACCESS_WRITE, TAKES(LIST) | TAKES(DRY_RUN) | TAKES(BATCH), LARGE_BODY, METRIC_WRITE_SECONDS},
    {"POST", "/prices/warm", handle_warm, ACCESS_WRITE, TAKES(LIST), LARGE_BODY, METRIC_OTHER_SECONDS},
    {"POST", "/batches/{batch}/revert", handle_revert, ACCESS_WRITE, TAKES(LIST), 0, METRIC_OTHER_SECONDS},
    {"GET", "/prices", handle_listing, ACCESS_READ, PAGED, 0, METRIC_OTHER_SECONDS},
    {"GET", "/products/{id}/price/history", handle_history, ACCESS_READ, PAGED, 0, METRIC_OTHER_SECONDS},
    {"GET", "/changes", handle_changes, ACCESS_READ, PAGED | TAKES(WAIT), 0, METRIC_OTHER_SECONDS},
    {"GET", "/healthz", handle_health, ACCESS_ANYONE, 0, 0, METRIC_OTHER_SECONDS},
    {"GET", "/readyz", handle_ready, ACCESS_ANYONE, 0, 0, METRIC_OTHER_SECONDS},
    {"GET", "/metrics", handle_metrics, ACCESS_PRICES, 0, 0, METRIC_OTHER_SECONDS},
    {"GET", "/status", handle_status, ACCESS_READ, 0, 0, METRIC_OTHER_SECONDS},
    {"GET", "/openapi.json", handle_openapi, ACCESS_ANYONE, 0, 0, METRIC_OTHER_SECONDS},
    {0},
};
// clang-format on
