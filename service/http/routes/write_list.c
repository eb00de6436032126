/* PUT and DELETE /lists/{name}. */
#include "base/text.h"
#include "base/util.h"
#include "http/common/body.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"
#include "write/prior_window.h"
#include "write/writer.h"

static void reply_rejection(struct request *request, const struct list_edit *edit) {
    static const char *const own_faults[] = {
        [FALLBACK_UNKNOWN] = "The fallback is not a list.",
        [FALLBACK_OTHER_CURRENCY] = "A list and its fallback must have one currency.",
        [FALLBACK_PRIVATE] = "A public list cannot fall back to a private one.",
        [FALLBACK_TOO_DEEP] = "A list would fall back to itself, or through more than four others."};
    G_STATIC_ASSERT(FALLBACKS_MAX == 4);
    if (edit->outcome == LIST_NEEDS_CURRENCY)
        problem_reply(request, PROBLEM_CURRENCY_REQUIRED, "A named list needs a \"currency\".");
    else if (edit->outcome == LIST_IS_DEFAULT)
        problem_reply(request, PROBLEM_LIST_IN_USE, "The list \"default\" cannot be deleted.");
    else if (edit->outcome == LIST_BAD_FALLBACK)
        problem_reply(request, PROBLEM_INVALID_FALLBACK, "%s", own_faults[edit->fault]);
    else if (edit->outcome == LIST_BREAKS_FALLBACK)
        problem_reply(request, PROBLEM_LIST_IN_USE, "%s list falls back to this one; change that first.",
                      edit->fault == FALLBACK_PRIVATE ? "A public" : "Another");
    else if (edit->outcome == LIST_HAS_PRICES)
        problem_reply(request, PROBLEM_LIST_NOT_EMPTY,
                      "Only a list with no prices can be deleted or change its currency.");
    else if (!refuse_during_upgrade(request, "changes to lists"))
        problem_reply(request, PROBLEM_NOT_READY,
                      "An upgrade has only just finished. Nothing changed; try again.");
}

/* Every instance has the list as the write left it. */
static void reply_written(struct request *request, const struct write *write) {
    const struct list_edit *edit = write->list.edit;
    if (edit->deletes)
        request_reply(request, 204, NULL, NULL);
    else
        request_reply_json(request, edit->outcome == LIST_CREATED ? 201 : 200,
                           g_string_new(write->list.json));
    if (write->replayed)
        request_add_header(request, "Idempotent-Replayed", "true");
}

struct list_write {
    struct request *request;
    struct list_edit edit;
    struct edit lock;
    struct write write;
    struct prior_window window;
};

static void list_write_free(void *state) {
    g_autofree struct list_write *pending = state;
    series_clear(&pending->window.series);
}

static void on_window_set(struct series *series) {
    const struct list_write *pending = CONTAINER_OF(series, struct list_write, window.series);
    if (series->result == SERIES_DONE)
        reply_written(pending->request, &pending->write);
    else
        problem_reply(pending->request, PROBLEM_OUTCOME_UNKNOWN,
                      "The list has changed, but not yet the prior prices of all its products. Repeat the "
                      "request to finish.");
}

/* A new list may have the name of a deleted one, whose removed products have kept their lows. */
static bool sets_window(const struct list_edit *edit) {
    return edit->given[LIST_PRIOR_PRICE_DAYS] || edit->outcome == LIST_CREATED;
}

static void set_window(struct list_write *pending) {
    struct prior_window *window = &pending->window;
    prepare_series(pending->request, &window->series, on_window_set);
    window->series.write.author.reason = pending->write.author.reason;
    window->list = pending->edit.wanted.name;
    window->days = pending->edit.wanted.prior_price_days;
    prior_window_start(window);
}

static void on_written(struct write *write) {
    struct list_write *pending = CONTAINER_OF(write, struct list_write, write);
    struct request *request = pending->request;
    if (write->result == WRITE_OK && sets_window(&pending->edit))
        set_window(pending);
    else if (write->result == WRITE_OK)
        reply_written(request, write);
    else if (write->result == WRITE_REJECTED)
        reply_rejection(request, write->list.edit);
    else
        reply_write_failure(request, write->result);
}

static void submit(struct request *request, const struct list_edit *edit) {
    struct list_write *pending = request_keep(request, g_new(struct list_write, 1), list_write_free);
    *pending = (struct list_write){.request = request,
                                   .edit = *edit,
                                   .lock = {.key = key_make(request->key_text, request->list_name, "")},
                                   .write = {.edits = &pending->lock,
                                             .count = 1,
                                             .author = {.source = "api", .actor = request->caller->name},
                                             .texts = request_texts(request),
                                             .origin = request->worker->loop,
                                             .done = on_written,
                                             .list = {.edit = &pending->edit}}};
    series_init(&pending->window.series);
    g_strlcpy(pending->edit.wanted.name, request->list_name, sizeof edit->wanted.name);
    if (request->headers[HEADER_IF_MATCH] || request->headers[HEADER_IF_NONE_MATCH]) {
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "A list has no ETag, so it takes no If-Match or If-None-Match.");
    } else if (take_write_params(request, &pending->write) &&
               take_idempotency_key(request, "/lists", &pending->write)) {
        request_park(request);
        writer_submit(api_of(request)->writer, &pending->write);
    }
}

/* Each of these reads a field that is given, and returns what it must be if it is not that. */

static const char *read_currency(const cJSON *value, struct price_list *list) {
    const char *code = cJSON_IsString(value) ? value->valuestring : "";
    list->currency = currency_find(code, strlen(code));
    return list->currency ? NULL : "an ISO 4217 code such as \"EUR\"";
}

static const char *read_fallback(const cJSON *value, struct price_list *list) {
    if (!cJSON_IsString(value) || !text_is_name(value->valuestring, LIST_NAME_MAX))
        return "the name of a list, or \"\" for none";
    g_strlcpy(list->fallback_name, value->valuestring, sizeof list->fallback_name);
    return NULL;
}

static bool read_number(const cJSON *value, money *number) {
    const char *text = value->valuestring;
    return text && (cJSON_IsNumber(value) ? money_parse_number(text, number)
                                          : money_parse(text, strlen(text), number)) == MONEY_OK;
}

static bool read_count(const cJSON *value, unsigned most, unsigned *count) {
    money number = 0;
    bool valid = read_number(value, &number) && number % MONEY_ONE == 0 && number / MONEY_ONE <= most;
    *count = (unsigned)(number / MONEY_ONE);
    return valid;
}

static const char *read_field(enum list_field field, const cJSON *value, struct price_list *list) {
    list->is_private |= field == LIST_PRIVATE && cJSON_IsTrue(value);
    if (field == LIST_PRIVATE)
        return cJSON_IsBool(value) ? NULL : "true or false";
    if (g_strcmp0(value->valuestring, "") == 0 ||
        (cJSON_IsNumber(value) && g_str_equal(value->valuestring, "0")))
        return NULL;
    if (field == LIST_CURRENCY)
        return read_currency(value, list);
    if (field == LIST_FALLBACK)
        return read_fallback(value, list);
    if (field == LIST_MAX_MOVE)
        return read_number(value, &list->max_move) && (list->max_move == 0 || list->max_move > MONEY_ONE)
                   ? NULL
                   : "a factor above 1, such as 5 or 1.5, or 0 for none";
    if (field == LIST_PRIOR_PRICE_DAYS)
        return read_count(value, PRIOR_PRICE_DAYS_MAX, &list->prior_price_days) ? NULL
                                                                                : "a whole number up to 365";
    return read_count(value, CACHE_SECONDS_MAX, &list->cache_seconds) ? NULL : "a whole number up to 86400";
}

/* "name" is taken too, so that a list can be sent back as it was read. */
static void read_edit(struct request *request, const cJSON *root, struct list_edit *edit,
                      struct faults *faults) {
    static const char *const names[] = {"currency",         "private",       "fallback", "max_move",
                                        "prior_price_days", "cache_seconds", "name",     NULL};
    const cJSON *values[G_N_ELEMENTS(names)];
    body_members(root, names, values, faults, "");
    for (enum list_field field = 0; field < LIST_FIELDS; field++) {
        edit->given[field] = values[field] != NULL;
        const char *expected = values[field] ? read_field(field, values[field], &edit->wanted) : NULL;
        if (expected)
            faults_add(faults, field == LIST_CURRENCY ? PROBLEM_UNKNOWN_CURRENCY : PROBLEM_INVALID_FIELD, "",
                       names[field], "\"%s\" must be %s.", names[field], expected);
    }
    if (values[LIST_FIELDS] && g_strcmp0(values[LIST_FIELDS]->valuestring, request->list_name) != 0)
        faults_add(faults, PROBLEM_INVALID_FIELD, "", "name", "A list cannot be renamed.");
}

void handle_put_list(struct request *request) {
    g_autofree cJSON *root = body_parse(request);
    if (!root)
        return;
    struct list_edit edit = {0};
    struct faults faults = {0};
    read_edit(request, root, &edit, &faults);
    /* Whoever reads this list will read its fallback, so a new one must be the caller's too. */
    const char *fallback = edit.wanted.fallback_name;
    bool adds_fallback = *fallback && !(request->list && g_str_equal(fallback, request->list->fallback_name));
    if (!faults_reply(&faults, request) && (!adds_fallback || access_require_list(request, fallback)))
        submit(request, &edit);
}

void handle_delete_list(struct request *request) {
    submit(request, &(struct list_edit){.deletes = true});
}
