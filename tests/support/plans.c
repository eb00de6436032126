#include "support/plans.h"

#include "base/text.h"

const char *time_text(int64_t unix_ms) {
    GString *text = g_string_new(NULL);
    text_append_time(text, unix_ms);
    return scope_own(g_string_free(text, FALSE), g_free);
}

int64_t reply_time(const struct reply *reply, const char *pointer) {
    int64_t time = 0;
    expect(reply_text(reply, pointer) && text_parse_time(reply_text(reply, pointer), &time));
    return time;
}

struct reply *plan_put(const struct instance *instance, const char *id, const char *body) {
    return api(instance, "PUT", price_path(id), .body = json_fmt("%s", body));
}

struct reply *plan_get(const struct instance *instance, const char *id) {
    return api(instance, "GET", fmt("%s?sales=true", price_path(id)));
}

struct reply *plan_get_at(const struct instance *instance, const char *id, int64_t unix_ms) {
    return api(instance, "GET", fmt("%s?at=%s", price_path(id), time_text(unix_ms)));
}

// On a busy machine the instant can pass before the write is decided, which refuses it.
int64_t plan_schedule_soon(const struct instance *instance, const char *query, const char *id,
                           const char *price, const char *members) {
    for (int64_t lead_ms = 200;; lead_ms *= 2) {
        int64_t at = clock_wall_ms() + lead_ms;
        struct reply *reply = catalogue_patch(
            instance, query,
            fmt("{'product_id':'%s','scheduled':[{'regular_price':'%s','starts_at':'%s'}]%s%s}", id, price,
                time_text(at), *members ? "," : "", members));
        if (reply->status == 200)
            return at;
        expect_problem(reply, 422, "invalid_schedule");
        expect(lead_ms < PATIENCE_MS);
    }
}

void plan_await(int64_t unix_ms) {
    eventually(clock_wall_ms() > unix_ms);
}

void plan_pause_logging(const struct instance *instance, bool paused) {
    proxy_rewrite(instance->mysql, paused ? "due_at_ms <= " : "", paused ? "due_at_ms < -" : "");
}

const char *plan_logged_times(struct db *db, const char *id) {
    return db_query(db,
                    "SELECT changed_at_ms FROM price_changes WHERE source = 'schedule' AND product_id = '%s' "
                    "ORDER BY revision",
                    id);
}
