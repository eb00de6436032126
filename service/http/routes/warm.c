/* POST /prices/warm: loading prices ahead of their readers, and pinning them. */
#include "base/util.h"
#include "http/common/reads.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"
#include "mysql/pins.h"

struct warming {
    struct request *request;
    struct read_item *items;
    size_t count;
    bool changes_pins, pin, too_many;
    enum db_result result;
    GString *body;
    struct db_call call;
};

static void warming_free(void *state) {
    g_autofree struct warming *warming = state;
    if (warming->body)
        g_string_free(warming->body, TRUE);
    g_free(warming->items);
}

static void on_pins_stored(struct db_call *call) {
    struct warming *warming = CONTAINER_OF(call, struct warming, call);
    struct request *request = warming->request;
    if (call->result == DB_CALL_OVERLOADED)
        reply_write_failure(request, WRITE_OVERLOADED);
    else if (call->result != DB_CALL_OK)
        reply_write_failure(request, warming->result == DB_LOST ? WRITE_UNKNOWN : WRITE_NO_MYSQL);
    else if (warming->too_many)
        problem_reply(request, PROBLEM_INVALID_FIELD, "At most %d products can be pinned; unpin some first.",
                      MOST_PINS);
    else
        request_reply_json(request, 200, g_steal_pointer(&warming->body));
}

static enum db_result store_pins(struct db_call *call, struct db *db) {
    struct warming *warming = CONTAINER_OF(call, struct warming, call);
    g_autofree struct key *keys = g_new(struct key, warming->count);
    for (size_t i = 0; i < warming->count; i++)
        keys[i] = warming->items[i].key;
    warming->result = warming->pin ? pins_add(db, keys, warming->count, &warming->too_many)
                                   : pins_remove(db, keys, warming->count);
    return warming->result;
}

static GString *render_outcome(const struct read *read) {
    size_t loaded = 0;
    for (size_t i = 0; i < read->count; i++)
        loaded += read->items[i].entry->price.currency != NULL;
    GString *body = g_string_new(NULL);
    g_string_printf(body, "{\"loaded\":%zu,", loaded);
    render_missing(body, read);
    return g_string_append_c(body, '}');
}

/* Pins come last, so that a 503 has changed nothing. */
static void on_loaded(struct read *read) {
    struct request *request = CONTAINER_OF(read, struct request, read);
    struct warming *warming = request->state;
    if (read->failure == READ_OK)
        warming->body = render_outcome(read);
    for (size_t i = 0; i < read->count; i++)
        entry_unref(read->items[i].entry);
    if (read->failure != READ_OK) {
        reply_read_failure(request, read->failure);
    } else if (!warming->changes_pins || read->count == 0) {
        request_reply_json(request, 200, g_steal_pointer(&warming->body));
    } else {
        request_park(request);
        warming->call = (struct db_call){.pool = api_of(request)->queries,
                                         .origin = request->worker->loop,
                                         .run = store_pins,
                                         .done = on_pins_stored};
        db_call_send(&warming->call);
    }
}

void handle_warm(struct request *request) {
    enum { IDS, PIN };
    static const char *const names[] = {"ids", "pin", NULL};
    g_autofree cJSON *root = body_parse(request);
    if (!root)
        return;
    const cJSON *values[G_N_ELEMENTS(names)];
    struct faults faults = {0};
    struct warming *warming = request_keep(request, g_new0(struct warming, 1), warming_free);
    warming->request = request;
    if (body_members(root, names, values, &faults, ""))
        warming->items = read_ids(request, values[IDS], &warming->count, &faults);
    if (values[PIN] && !cJSON_IsBool(values[PIN]))
        faults_add(&faults, PROBLEM_INVALID_FIELD, "", "pin", "\"pin\" must be true or false.");
    warming->changes_pins = values[PIN] != NULL;
    warming->pin = cJSON_IsTrue(values[PIN]);
    if (!faults_reply(&faults, request))
        start_read(request, (struct read){.items = warming->items,
                                          .count = warming->count,
                                          .skip_memory = true,
                                          .done = on_loaded});
}
