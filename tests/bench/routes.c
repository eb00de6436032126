// Times every route, one request at a time, on a small and a large catalogue by turns. Filling a catalogue
// logs one change a product, so they also hold a thousand and a million changes.
#include "bench/load.h"

// Writes go to products past the end of the catalogue, which other sections never read.
enum { PAGE = 100, SPARE = 1, SPARE_BULK = 1001, MOST_SAMPLES = 400 };

struct subject {
    struct catalogue *catalogue;
    struct instance *priced;
    struct client *client;
    const char *etag;   // of product 1
    const char *cursor; // before the last PAGE changes
    int generation;
};

static struct request *own(const struct request *request) {
    return scope_own(g_memdup2(request, sizeof *request), g_free);
}

static const char *spare_id(const struct subject *subject) {
    return catalogue_id(subject->catalogue, subject->catalogue->products + SPARE);
}

static struct reply *call(struct subject *subject, const struct request *request) {
    return client_call(subject->client, subject->priced, request);
}

static struct request *not_modified(struct subject *subject) {
    return own(REQUEST("GET", price_path("1"), .headers = {fmt("If-None-Match: %s", subject->etag)}));
}

static struct request *history(struct subject *subject) {
    return own(REQUEST("GET", fmt("%s/history?limit=%d", price_path(spare_id(subject)), PAGE)));
}

static struct request *feed(struct subject *subject) {
    return own(REQUEST("GET", fmt("/changes?after=%s&limit=%d", subject->cursor, PAGE)));
}

static struct request *batches(struct subject *subject) {
    (void)subject;
    return own(REQUEST("GET", fmt("/batches?limit=%d", PAGE)));
}

static struct request *lookup(struct subject *subject) {
    return own(REQUEST("POST", "/prices/lookup", .body = catalogue_ids(subject->catalogue, 1, PAGE)));
}

static struct request *warm(struct subject *subject) {
    return own(REQUEST("POST", "/prices/warm", .body = catalogue_ids(subject->catalogue, 1, PAGE)));
}

static struct request *put(struct subject *subject) {
    const char *body = price_body(fmt("%d", ++subject->generation));
    return own(REQUEST("PUT", price_path(spare_id(subject)), .body = body));
}

static struct request *put_with_key(struct subject *subject) {
    struct request *request = put(subject);
    request->headers[0] = fmt("Idempotency-Key: %s", unique_id());
    return request;
}

static struct request *delete_existing(struct subject *subject) {
    expect_success(call(subject, put(subject)));
    return own(REQUEST("DELETE", price_path(spare_id(subject))));
}

static struct request *patch(struct subject *subject) {
    const struct catalogue *catalogue = subject->catalogue;
    const char *body =
        catalogue_prices(catalogue, catalogue->products + SPARE_BULK, PAGE, ++subject->generation);
    return own(REQUEST("PATCH", "/prices", .body = body));
}

static struct request *dry_run(struct subject *subject) {
    struct request *request = patch(subject);
    request->path = "/prices?dry_run=true";
    return request;
}

static struct request *revert(struct subject *subject) {
    const char *batch = reply_text(expect_success(call(subject, patch(subject))), "/batch");
    return own(REQUEST("POST", fmt("/batches/%s/revert", batch), .body = ""));
}

// Those that only read come first, while the small catalogue still has about a thousand changes.
static const struct route {
    const char *name;
    int status;
    struct request *(*prepare)(struct subject *); // not timed; NULL if `fixed` is the request
    const char *page;                             // points to what must hold PAGE items, or be that number
    struct request fixed;
} routes[] = {
    {"GET /healthz", 200, .fixed = {"GET", "/healthz"}},
    {"GET /readyz", 200, .fixed = {"GET", "/readyz"}},
    {"GET /metrics", 200, .fixed = {"GET", "/metrics"}},
    {"GET /status", 200, .fixed = {"GET", "/status"}},
    {"GET /openapi.json", 200, .fixed = {"GET", "/openapi.json"}},
    {"GET a price", 200, .fixed = {"GET", "/products/1/price"}},
    {"HEAD a price", 200, .fixed = {"HEAD", "/products/1/price"}},
    {"GET a price, not modified", 304, .prepare = not_modified},
    {"GET a price, no-cache", 200,
     .fixed = {"GET", "/products/1/price", .headers = {"Cache-Control: no-cache"}}},
    {"GET an unknown product", 404, .fixed = {"GET", "/products/unknown/price"}},
    {"lookup of 100", 200, lookup, .page = "/prices"},
    {"warm 100", 200, .prepare = warm},
    {"listing page of 100", 200, .page = "/prices", .fixed = {"GET", "/prices?limit=100"}},
    {"history page of 100", 200, history, .page = "/changes"},
    {"feed page of 100", 200, feed, .page = "/changes"},
    {"batches page of 100", 200, batches, .page = "/batches"},
    {"a batch's page of 100", 200, .page = "/changes", .fixed = {"GET", "/batches/paged/changes?limit=100"}},
    {"PUT", 200, .prepare = put},
    {"PUT with Idempotency-Key", 200, .prepare = put_with_key},
    {"DELETE", 204, .prepare = delete_existing},
    {"PATCH of 100, dry run", 200, dry_run, .page = "/changes"},
    {"PATCH of 100", 200, patch, .page = "/changes"},
    {"revert of 100", 200, revert, .page = "/reverted"},
};

static double time_once(struct subject *subject, const struct route *route) {
    size_t mark = scope_mark();
    const struct request *request = route->prepare ? route->prepare(subject) : &route->fixed;
    double began = seconds_now();
    struct reply *reply = call(subject, request);
    double ms = 1000 * (seconds_now() - began);
    expect_status(reply, route->status);
    if (route->page) {
        bool array = cJSON_IsArray(reply_at(reply, route->page));
        expect((array ? reply_count(reply, route->page) : reply_number(reply, route->page)) == PAGE);
    }
    scope_release(mark);
    return ms;
}

static struct subject subject_on(const struct bench *bench, struct catalogue *catalogue) {
    struct subject subject = {catalogue, serve(bench, catalogue, NULL), client_new(), .generation = 1};
    subject.etag = reply_header(expect_status(price_get(subject.priced, "1"), 200), "ETag");
    const char *cursor =
        reply_text(expect_status(api(subject.priced, "GET", "/changes?after=now"), 200), "/next");
    subject.cursor = scope_own(g_uri_escape_string(cursor, NULL, false), g_free);
    for (int i = 0; i < PAGE; i++)
        expect_success(call(&subject, put(&subject)));
    struct request *paged = patch(&subject);
    paged->path = "/prices?batch=paged";
    expect_success(call(&subject, paged));
    for (int i = 0; i < PAGE; i++) {
        const char *body =
            catalogue_prices(catalogue, catalogue->products + SPARE_BULK, 1, ++subject.generation);
        expect_success(call(&subject, REQUEST("PATCH", "/prices", .body = body)));
    }
    eventually(call(&subject, batches(&subject))->status == 200);
    return subject;
}

void bench_routes(struct bench *bench) {
    struct subject small = subject_on(bench, catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS));
    struct subject large = subject_on(bench, catalogue_large(bench, NUMERIC_IDS));
    report_line(bench->report,
                fmt("| Median ms, with the client's JSON parsing | %s products | %s products |",
                    thousands(SMALL_CATALOGUE), thousands(bench->products)));
    report_line(bench->report, "|---|--:|--:|");
    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        double small_times[MOST_SAMPLES];
        double large_times[MOST_SAMPLES];
        size_t count = 0;
        double until = seconds_now() + bench->seconds / 2.0;
        do {
            small_times[count] = time_once(&small, route);
            large_times[count] = time_once(&large, route);
        } while (++count < MOST_SAMPLES && seconds_now() < until);
        double small_ms = median(small_times, count);
        double large_ms = median(large_times, count);
        report_line(bench->report, fmt("| %s | %.3f | %.3f |", route->name, small_ms, large_ms));
        if (route->prepare == history || route->prepare == feed || route->prepare == batches)
            report_ratio(bench->report,
                         fmt("%s: time at %s changes ÷ 1,000", route->name, thousands(bench->products)),
                         large_ms / small_ms);
    }
}
