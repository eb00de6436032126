#include "http/common/writes.h"

#include "base/util.h"
#include "price/author.h"
#include "price/guard.h"
#include "write/writer.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum { IDEMPOTENCY_KEY_MAX = 255 };

static void reply_other_redis(struct request *request) {
    g_autoptr(GArray) blocking = roster_list(api_of(request)->coherence->roster, ROSTER_BLOCKING_WRITES);
    problem_reply(
        request, PROBLEM_UNAVAILABLE,
        "The instance %s has another PRICED_REDIS_URL or PRICED_REDIS_PREFIX and has lost touch with "
        "MySQL, so it could go on serving the old price. Nothing changed. Bring it back or, if it is "
        "gone, run `priced epoch`.",
        blocking->len ? g_array_index(blocking, struct instance, 0).name : "that stopped last");
}

static void reply_no_redis(struct request *request) {
    g_autoptr(GArray) needing = roster_list(api_of(request)->coherence->roster, ROSTER_NEEDING_REDIS);
    const struct instance *first = needing->len ? &g_array_index(needing, struct instance, 0) : NULL;
    g_autofree char *who =
        first ? g_strdup_printf("the instance %s %s", first->name,
                                first->lease_ms ? "runs an earlier release" : "has lost touch with MySQL")
              : g_strdup("an instance of an earlier release may have lost touch with MySQL");
    problem_reply(
        request, PROBLEM_UNAVAILABLE,
        "Redis is out of reach, and %s, so it could go on serving the old price from there. Nothing "
        "changed. Bring Redis back or, once that instance is gone, run `priced epoch`.",
        who);
}

bool refuse_during_upgrade(struct request *request, const char *feature) {
    const struct coherence *coherence = api_of(request)->coherence;
    if (!coherence->older_instance)
        return false;
    g_autoptr(GArray) older = roster_list(coherence->roster, ROSTER_OLDER);
    problem_reply(
        request, PROBLEM_UPGRADE_UNFINISHED,
        "The instance %s runs an earlier release, which does not know %s. Nothing changed; try again "
        "once every instance is upgraded.",
        older->len ? g_array_index(older, struct instance, 0).name : "that stopped last", feature);
    return true;
}

void reply_write_failure(struct request *request, enum write_result result) {
    static const struct {
        enum problem problem;
        const char *detail;
    } answers[] = {
        [WRITE_KEY_REUSED] = {PROBLEM_KEY_REUSED,
                              "This Idempotency-Key came with a different request; use a new key."},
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
    else if (result == WRITE_NO_REDIS)
        reply_no_redis(request);
    else
        problem_reply(request, answers[result].problem, "%s", answers[result].detail);
}

static const char *field_of(const struct edit *edit, enum guard_amount kind) {
    if (kind == GUARD_REGULAR)
        return edit->named_price ? "price" : "regular_price";
    if (kind == GUARD_SCHEDULED)
        return "scheduled";
    return edit->sale_name ? "sale" : "sales";
}

static void describe_imprecision(const struct edit *edit, struct faults *faults, const char *where) {
    const struct currency *currency = edit->after.currency;
    struct price_plan plan;
    price_plan_parse(edit->after.plan, &plan);
    enum guard_amount kind = GUARD_SALE;
    for (size_t i = 0; i < plan.schedule.count; i++)
        kind = money_fits(plan.schedule.items[i].regular, currency) ? kind : GUARD_SCHEDULED;
    const char *field = field_of(edit, money_fits(edit->after.regular, currency) ? kind : GUARD_REGULAR);
    faults_add(faults, PROBLEM_TOO_MANY_DECIMALS, where, field,
               "\"%s\" has more decimals than the %u of %s; nothing is rounded for you.", field,
               currency->decimals, currency->code);
}

static void describe_move(const struct edit *edit, struct faults *faults, const char *where) {
    struct guard_result judged = guard_judge(&edit->before, &edit->after, edit->max_move);
    const struct currency *currency = edit->after.currency;
    static const char *const names[] = {[GUARD_REGULAR] = "The price",
                                        [GUARD_SALE] = "A sale price",
                                        [GUARD_SCHEDULED] = "A scheduled price"};
    const char *field = field_of(edit, judged.kind);
    g_autoptr(GString) what = g_string_new(names[judged.kind]);
    if (judged.fault == GUARD_OTHER_CURRENCY) {
        field = "currency";
        g_string_append_printf(what, " would change from %s to %s", edit->before.currency->code,
                               currency->code);
    } else if (judged.fault == GUARD_ZERO) {
        g_string_append(what, " would be zero");
    } else {
        money_append(g_string_append(what, " would go from "), judged.from, currency->decimals);
        money_append(g_string_append(what, " to "), judged.to, currency->decimals);
        g_string_append_printf(what, " %s", currency->code);
    }
    faults_add(faults, PROBLEM_MOVE_TOO_LARGE, where, field,
               "%s, which \"max_move\" does not allow. If that is meant, add force=true.", what->str);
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
                   "The product has sales or scheduled prices in %s; give \"regular_price\", and new "
                   "\"sales\" and \"scheduled\" too ([] for none).",
                   edit->before.currency->code);
    else if (edit->outcome == EDIT_SALES_OVERLAP)
        faults_add(faults, PROBLEM_INVALID_SALE, where, "sales",
                   "A sale overlaps an unnamed one that is kept.");
    else if (edit->outcome == EDIT_TOO_MANY_SALES)
        faults_add(faults, PROBLEM_INVALID_SALE, where, field_of(edit, GUARD_SALE),
                   "The product would have over %d sales that have not ended.", SALES_MAX);
    else if (edit->outcome == EDIT_TOO_MANY_SCHEDULED)
        faults_add(faults, PROBLEM_INVALID_SCHEDULE, where, "scheduled",
                   "The product would have over %d scheduled prices.", SCHEDULED_MAX);
    else if (edit->outcome == EDIT_SCHEDULED_IN_PAST)
        faults_add(
            faults, PROBLEM_INVALID_SCHEDULE, where, "scheduled",
            "A scheduled price must start in the future; to change the price now, give \"regular_price\".");
    else if (edit->outcome == EDIT_WRONG_CURRENCY)
        faults_add(faults, PROBLEM_WRONG_CURRENCY, where, "currency", "The list is in %s, not in %s.",
                   edit->list_currency->code, edit->after.currency->code);
    else if (edit->outcome == EDIT_UNKNOWN_LIST)
        faults_add(faults, PROBLEM_UNKNOWN_LIST, where, NULL, "The list has just been deleted.");
    else if (edit->outcome == EDIT_MOVE_TOO_LARGE)
        describe_move(edit, faults, where);
    else
        describe_imprecision(edit, faults, where);
}

const char *item_pointer(char pointer[static POINTER_SIZE], size_t index) {
    g_snprintf(pointer, POINTER_SIZE, "/prices/%zu", index);
    return pointer;
}

static void reply_rejection(const struct pending_write *pending) {
    struct faults faults = {0};
    char pointer[POINTER_SIZE];
    for (size_t i = 0; i < pending->write.count; i++)
        if (edit_rejects(&pending->edits[i]))
            describe_rejection(&pending->edits[i], &faults, pending->is_bulk ? item_pointer(pointer, i) : "");
    faults_reply(&faults, pending->request);
}

static void on_written(struct write *write) {
    const struct pending_write *pending = CONTAINER_OF(write, struct pending_write, write);
    if (write->result == WRITE_REJECTED)
        reply_rejection(pending);
    else if (write->result != WRITE_OK)
        reply_write_failure(pending->request, write->result);
    else
        pending->reply(pending->request, write);
    if (write->result == WRITE_OK && write->replayed)
        request_add_header(pending->request, "Idempotent-Replayed", "true");
}

bool take_write_params(struct request *request, struct write *write) {
    const char *max_move = request->params[PARAM_MAX_MOVE];
    const char *reason = request->params[PARAM_REASON];
    if (max_move && !guard_parse_factor(max_move, &write->max_move))
        return problem_reply(
            request, PROBLEM_BAD_PARAMETER,
            "\"max_move\" must be a factor above 1, such as 5 or 1.5, with up to 4 decimals.");
    if (reason && !reason_is_valid(reason))
        return problem_reply(request, PROBLEM_BAD_PARAMETER,
                             "\"reason\" must be up to %d bytes of UTF-8, without control characters.",
                             REASON_MAX);
    write->author.reason = reason && *reason ? reason : NULL;
    return param_bool(request, PARAM_FORCE, &write->author.forced);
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
    if (key && (!*key || strlen(key) > IDEMPOTENCY_KEY_MAX))
        return problem_reply(request, PROBLEM_BAD_REQUEST, "Idempotency-Key must have 1 to %d bytes.",
                             IDEMPOTENCY_KEY_MAX);
    write->idempotent = key && !write->dry_run;
    if (!write->idempotent)
        return true;
    bool is_mistake = g_strcmp0(request->params[PARAM_MISTAKE], "true") == 0;
    const char *owner[] = {request->caller->name, key};
    const char *content[] = {request->method,
                             list,
                             request->segment,
                             request->params[PARAM_BATCH],
                             request->headers[HEADER_IF_MATCH],
                             request->headers[HEADER_IF_NONE_MATCH],
                             request->body ? request->body->str : NULL,
                             request->params[PARAM_MAX_MOVE],
                             write->author.forced ? "force" : NULL,
                             write->author.reason,
                             is_mistake ? "mistake" : NULL};
    /* Release 0.1 hashes all but the last four, and a retry may go to an instance of either release. */
    bool has_params = write->max_move || write->author.forced || write->author.reason || is_mistake;
    hash_texts(write->key_hash, owner, G_N_ELEMENTS(owner));
    hash_texts(write->request_hash, content, G_N_ELEMENTS(content) - (has_params ? 0 : 4));
    return true;
}

struct pending_write *pending_write_new(struct request *request, size_t count, write_reply *reply) {
    struct pending_write *pending = g_malloc0(sizeof *pending + count * sizeof(struct edit));
    pending->request = request;
    pending->reply = reply;
    pending->write = (struct write){.edits = pending->edits,
                                    .count = count,
                                    .author = {.source = "api", .actor = request->caller->name},
                                    .texts = request_texts(request),
                                    .origin = request->worker->loop,
                                    .done = on_written};
    return request_keep(request, pending, g_free);
}

void pending_write_submit(struct pending_write *pending) {
    struct request *request = pending->request;
    struct write *write = &pending->write;
    if (!take_write_params(request, write) || !take_idempotency_key(request, request->list_name, write))
        return;
    for (size_t i = 0; i < write->count && api_of(request)->coherence->older_instance; i++)
        if (edit_needs_new_format(&write->edits[i]) &&
            refuse_during_upgrade(request, "named sales or scheduled prices"))
            return;
    if (write->count == 0) {
        pending->reply(request, write);
        return;
    }
    request_park(request);
    writer_submit(api_of(request)->writer, write);
}

void prepare_series(struct request *request, struct series *series, void (*done)(struct series *series)) {
    series->writer = api_of(request)->writer;
    series->queries = api_of(request)->queries;
    series->stopping = &request->worker->server->draining;
    series->done = done;
    series->write.author.actor = request->caller->name;
    series->write.origin = request->worker->loop;
}

bool refuse_conditions(struct request *request) {
    if (request->headers[HEADER_IF_MATCH] || request->headers[HEADER_IF_NONE_MATCH])
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "If-Match and If-None-Match are for one price; in a bulk write, give each item an "
                      "\"if_version\".");
    return request->response != NULL;
}
