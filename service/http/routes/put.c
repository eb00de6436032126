/* Changing prices: one by PUT or DELETE, many by PATCH. */
#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "base/util.h"
#include "http/routes/body.h"
#include "http/routes/handlers.h"
#include "http/routes/render.h"
#include "http/server/directive.h"
#include "write/revert.h"
#include "write/writer.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum { MOST_ITEMS = 1000, IDEMPOTENCY_KEY_MAX = 255, BATCH_NAME_MAX = 64, POINTER_SIZE = 32 };

struct pending {
    struct request *request;
    bool is_bulk;
    struct write write;
    struct edit edits[];
};

static void reply_other_redis(struct request *request) {
    g_autoptr(GArray) lapsed = roster_list(request->worker->api->coherence->roster, ROSTER_BLOCKING_WRITES);
    problem_reply(
        request, PROBLEM_UNAVAILABLE,
        "The instance %s has another PRICED_REDIS_URL or PRICED_REDIS_PREFIX and has lost touch with "
        "MySQL, so it could go on serving the old price. Nothing changed. Bring it back or, if it is "
        "gone, run `priced epoch`.",
        lapsed->len ? g_array_index(lapsed, struct instance, 0).name : "that stopped last");
}

void reply_write_failure(struct request *request, enum write_result result) {
    static const struct {
        enum problem problem;
        const char *detail;
    } answers[] = {
        [WRITE_KEY_REUSED] = {PROBLEM_KEY_REUSED,
                              "This Idempotency-Key came with a different request; use a new key."},
        [WRITE_NO_REDIS] = {PROBLEM_UNAVAILABLE, "Redis did not grant the lock. Nothing changed; try again."},
        [WRITE_NO_MYSQL] = {PROBLEM_UNAVAILABLE,
                            "The MySQL primary did not take the write. Nothing changed; try again."},
        [WRITE_BUSY] = {PROBLEM_BUSY,
                        "Another writer or transaction held the product. Nothing changed; try again."},
        [WRITE_OVERLOADED] = {PROBLEM_OVERLOADED, "Too many writes are waiting. Nothing changed; try again."},
        [WRITE_UNKNOWN] = {PROBLEM_OUTCOME_UNKNOWN,
                           "A store did not confirm the write, which may stand. Repeat it "
                           "until it is answered 2xx."},
    };
    if (result == WRITE_OTHER_REDIS)
        reply_other_redis(request);
    else
        problem_reply(request, answers[result].problem, "%s", answers[result].detail);
}

static void describe_imprecision(const struct edit *edit, struct faults *faults, const char *where) {
    const struct currency *currency = edit->after.currency;
    const char *field = edit->named_price ? "price" : "regular_price";
    if (money_fits(edit->after.regular, currency))
        field = "sales";
    faults_add(faults, PROBLEM_TOO_MANY_DECIMALS, where, field,
               "\"%s\" has more decimals than the %u of %s; nothing is rounded for you.", field,
               currency->decimals, currency->code);
}

static void describe_rejection(const struct edit *edit, struct faults *faults, const char *where) {
    if (edit->outcome == EDIT_CONDITION_FAILED && edit->before.currency)
        faults_add(faults, PROBLEM_PRECONDITION_FAILED, where, edit->has_if_version ? "if_version" : NULL,
                   "The product has a price, at version %" PRIu64 "; read it again.", edit->before.version);
    else if (edit->outcome == EDIT_CONDITION_FAILED)
        faults_add(faults, PROBLEM_PRECONDITION_FAILED, where, edit->has_if_version ? "if_version" : NULL,
                   "The product has no price.");
    else if (edit->outcome == EDIT_SALE_RUNNING)
        faults_add(faults, PROBLEM_SALE_RUNNING, where, "price",
                   "A sale is running, so \"price\" could make its discount permanent; give "
                   "\"regular_price\" or \"sales\".");
    else if (edit->outcome == EDIT_NEEDS_CURRENCY)
        faults_add(faults, PROBLEM_CURRENCY_REQUIRED, where, "currency",
                   "The product has no price yet and its list has no currency; give \"currency\".");
    else if (edit->outcome == EDIT_NEEDS_PRICE)
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "regular_price",
                   "A new price, or one in a new currency, needs \"regular_price\".");
    else if (edit->outcome == EDIT_SALES_IN_OLD_CURRENCY)
        faults_add(faults, PROBLEM_SALES_IN_OLD_CURRENCY, where, "currency",
                   "The product has sales in %s; give \"regular_price\" and new \"sales\" too ([] for none).",
                   edit->before.currency->code);
    else
        describe_imprecision(edit, faults, where);
}

static const char *item_pointer(char pointer[static POINTER_SIZE], size_t index) {
    g_snprintf(pointer, POINTER_SIZE, "/prices/%zu", index);
    return pointer;
}

static void reply_rejection(const struct pending *pending) {
    struct faults faults = {0};
    char pointer[POINTER_SIZE];
    for (size_t i = 0; i < pending->write.count; i++)
        if (edit_rejects(&pending->edits[i]))
            describe_rejection(&pending->edits[i], &faults, pending->is_bulk ? item_pointer(pointer, i) : "");
    faults_reply(&faults, pending->request);
}

static void reply_one(struct request *request, const struct edit *edit) {
    if (edit->kind == EDIT_DELETE) {
        request_reply(request, 204, NULL, NULL);
        return;
    }
    int64_t now = clock_wall_ms();
    GString *body = g_string_sized_new(256);
    render_price(body, edit->key, &edit->after, now, RENDER_SALES);
    request_reply_json(request, edit->outcome == EDIT_CREATED ? 201 : 200, body);
    char etag[ETAG_SIZE];
    struct quote quote = price_quote(&edit->after, now);
    price_etag(&edit->after, &quote, etag);
    request_add_header(request, "ETag", etag);
}

static void render_changes(GString *body, const struct write *write) {
    int64_t now = clock_wall_ms();
    TEXT_APPEND(body, ",\"changes\":[");
    for (const struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        if (!edit_changes(edit))
            continue;
        render_comma(body);
        g_string_append_c(body, '{');
        render_change(body, edit->key, &edit->before, &edit->after, now);
        g_string_append_c(body, '}');
    }
    g_string_append_c(body, ']');
}

static bool prefers_minimal(const struct request *request) {
    struct directive directive;
    for (const char *list = request->headers[HEADER_PREFER]; list && directive_next(&list, &directive);)
        if (strcmp(directive.name, "return") == 0)
            return strcmp(directive.value, "minimal") == 0;
    return false;
}

static void reply_many(struct request *request, const struct write *write) {
    size_t outcomes[EDIT_SKIPPED + 1] = {0};
    for (size_t i = 0; i < write->count; i++)
        outcomes[write->edits[i].outcome]++;
    GString *body = g_string_new(NULL);
    g_string_printf(body,
                    "{\"batch\":\"%s\",\"dry_run\":%s,\"created\":%zu,\"updated\":%zu,\"unchanged\":%zu",
                    write->author.batch, write->dry_run ? "true" : "false", outcomes[EDIT_CREATED],
                    outcomes[EDIT_UPDATED], outcomes[EDIT_UNCHANGED]);
    if (!prefers_minimal(request))
        render_changes(body, write);
    request_reply_json(request, 200, g_string_append_c(body, '}'));
}

static void on_written(struct write *write) {
    const struct pending *pending = CONTAINER_OF(write, struct pending, write);
    if (write->result == WRITE_REJECTED)
        reply_rejection(pending);
    else if (write->result != WRITE_OK)
        reply_write_failure(pending->request, write->result);
    else if (pending->is_bulk)
        reply_many(pending->request, write);
    else
        reply_one(pending->request, write->edits);
    if (write->result == WRITE_OK && write->replayed)
        request_add_header(pending->request, "Idempotent-Replayed", "true");
}

static void hash_texts(unsigned char digest[static IDEMPOTENCY_HASH_SIZE], const char *const *texts,
                       size_t count) {
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, IDEMPOTENCY_HASH_SIZE);
    for (size_t i = 0; i < count; i++) {
        const char *text = texts[i] ? texts[i] : "";
        crypto_generichash_update(&state, (const unsigned char *)text, strlen(text) + 1);
    }
    crypto_generichash_final(&state, digest, IDEMPOTENCY_HASH_SIZE);
}

/* A key belongs to the token's name, so that one client cannot replay, or block, another's. */
bool take_idempotency_key(struct request *request, const char *list, struct write *write) {
    const char *key = request->headers[HEADER_IDEMPOTENCY_KEY];
    if (key && (!*key || strlen(key) > IDEMPOTENCY_KEY_MAX)) {
        problem_reply(request, PROBLEM_BAD_REQUEST, "Idempotency-Key must have 1 to %d bytes.",
                      IDEMPOTENCY_KEY_MAX);
        return false;
    }
    write->idempotent = key && !write->dry_run;
    if (!write->idempotent)
        return true;
    const char *owner[] = {request->caller->name, key};
    const char *meaning[] = {request->method,
                             list,
                             request->segment,
                             request->params[PARAM_BATCH],
                             request->headers[HEADER_IF_MATCH],
                             request->headers[HEADER_IF_NONE_MATCH],
                             request->body ? request->body->str : NULL};
    hash_texts(write->key_hash, owner, G_N_ELEMENTS(owner));
    hash_texts(write->request_hash, meaning, G_N_ELEMENTS(meaning));
    return true;
}

static struct pending *pending_new(struct request *request, size_t count) {
    struct pending *pending = g_malloc0(sizeof *pending + count * sizeof(struct edit));
    pending->request = request;
    pending->write = (struct write){.edits = pending->edits,
                                    .count = count,
                                    .author = {.source = "api", .actor = request->caller->name},
                                    .texts = request_texts(request),
                                    .origin = request->worker->loop,
                                    .done = on_written};
    request->state = pending;
    request->free_state = g_free;
    return pending;
}

static void submit(struct pending *pending) {
    struct request *request = pending->request;
    if (!take_idempotency_key(request, request->list->name, &pending->write))
        return;
    request_park(request);
    writer_submit(request->worker->api->writer, &pending->write);
}

static void submit_one(struct pending *pending) {
    pending->edits->if_match = pending->request->headers[HEADER_IF_MATCH];
    pending->edits->if_none_match = pending->request->headers[HEADER_IF_NONE_MATCH];
    submit(pending);
}

void handle_put(struct request *request) {
    g_autoptr(cJSON) root = body_parse(request);
    if (!root)
        return;
    struct faults faults = {0};
    struct pending *pending = pending_new(request, 1);
    body_edit(request, root, false, pending->edits, &faults, "");
    if (!faults_reply(&faults, request))
        submit_one(pending);
}

void handle_delete(struct request *request) {
    struct pending *pending = pending_new(request, 1);
    *pending->edits = (struct edit){.kind = EDIT_DELETE, .key = request->key};
    submit_one(pending);
}

static const char *choose_batch(struct request *request) {
    const char *given = request->params[PARAM_BATCH];
    if (given && (!text_is_name(given, BATCH_NAME_MAX) || g_str_has_prefix(given, REVERT_PREFIX))) {
        problem_reply(request, PROBLEM_BAD_PARAMETER,
                      "\"batch\" must be 1 to %d letters, digits, dots, dashes or "
                      "underscores, and not start with undo-.",
                      BATCH_NAME_MAX);
        return NULL;
    }
    g_autofree char *fresh = g_strdup_printf("bulk-%014" PRIx64, random_id());
    return given ? given : g_string_chunk_insert(request_texts(request), fresh);
}

static void read_items(struct pending *pending, const cJSON *item, struct faults *faults) {
    g_autoptr(GHashTable) seen = key_table_new();
    char pointer[POINTER_SIZE];
    for (size_t i = 0; item; item = item->next, i++) {
        struct edit *edit = &pending->edits[i];
        body_edit(pending->request, item, true, edit, faults, item_pointer(pointer, i));
        if (edit->key.text && !g_hash_table_add(seen, &edit->key))
            faults_add(faults, PROBLEM_INVALID_FIELD, pointer, "product_id", "Product \"%s\" is given twice.",
                       key_id(edit->key));
    }
}

bool refuse_conditions(struct request *request) {
    if (request->headers[HEADER_IF_MATCH] || request->headers[HEADER_IF_NONE_MATCH])
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "If-Match and If-None-Match are for one price; in a bulk write, give each item an "
                      "\"if_version\".");
    return request->response != NULL;
}

void handle_patch(struct request *request) {
    static const char *const names[] = {"prices", NULL};
    if (refuse_conditions(request))
        return;
    bool dry_run;
    const char *batch = request_switch(request, PARAM_DRY_RUN, &dry_run) ? choose_batch(request) : NULL;
    g_autoptr(cJSON) root = batch ? body_parse(request) : NULL;
    if (!root)
        return;
    const cJSON *items;
    struct faults faults = {0};
    size_t count = body_members(root, names, &items, &faults, "")
                       ? body_array_size(items, "prices", MOST_ITEMS, &faults)
                       : 0;
    struct pending *pending = pending_new(request, count);
    pending->is_bulk = true;
    pending->write.dry_run = dry_run;
    pending->write.author.batch = batch;
    read_items(pending, count ? items->child : NULL, &faults);
    if (faults_reply(&faults, request))
        return;
    if (count == 0)
        reply_many(request, &pending->write);
    else
        submit(pending);
}
