#include "cli/upload.h"

#include "base/text.h"
#include "cli/product.h"
#include "cli/table_pages.h"

enum { WRITES_AT_ONCE = 4 };

struct upload {
    struct remote *remote;
    struct progress progress;
    enum exit_code exit_code; /* of the latest call to `remote` */

    struct import_parts *parts;
    GString *path, *body;
    unsigned unanswered; /* parts that were sent, and are not known to be applied or refused */
};

static bool read_pages(void *context, const struct import_page *pages, size_t count) {
    struct upload *upload = context;
    upload->exit_code = table_pages_read(upload->remote, pages, count, &upload->progress);
    return upload->exit_code == EXIT_CODE_OK;
}

static void append_edit(GString *out, const struct edit *edit) {
    TEXT_APPEND(out, "{\"product_id\":");
    text_append_json(out, key_id(edit->key));
    if (edit->kind == EDIT_DELETE)
        TEXT_APPEND(out, ",\"delete\":true");
    if (edit->has_if_version)
        text_append_number(g_string_append(out, ",\"if_version\":"), edit->if_version);
    if (edit->has_regular)
        money_append_json(g_string_append(out, ",\"regular_price\":"), edit->regular, MONEY_DECIMALS);
    if (edit->currency)
        text_append_json(g_string_append(out, ",\"currency\":"), edit->currency->code);
    if (edit->sales) {
        struct sales sales;
        sales_parse(edit->sales, &sales);
        sales_append_json(g_string_append_c(out, ','), &sales, MONEY_DECIMALS);
    }
    if (edit->scheduled) {
        struct schedule schedule;
        schedule_take(&(const char *){edit->scheduled}, &schedule);
        schedule_append_json(g_string_append_c(out, ','), &schedule, MONEY_DECIMALS);
    }
    keep_append_json(out, edit->keep);
    g_string_append_c(out, '}');
}

/* A part that only states prices can be sent twice. One with versions would then fail on its own changes, so
 * it gets an idempotency key. */
static bool next_part(void *context, struct exchange *exchange) {
    struct upload *upload = context;
    struct import_part *part = import_parts_next(upload->parts);
    if (!part)
        return false;
    g_string_printf(upload->path, "/prices?batch=%s&max_move=", part->batch);
    money_append(upload->path, part->max_move, MONEY_DECIMALS);
    bool has_versions = false;
    g_string_assign(upload->body, "{\"prices\":[");
    for (size_t i = 0; i < part->count; i++) {
        append_edit(upload->body, &part->edits[i]);
        g_string_append(upload->body, i + 1 < part->count ? "," : "]}");
        has_versions |= part->edits[i].has_if_version;
    }
    *exchange = (struct exchange){.method = "PATCH",
                                  .path = upload->path->str,
                                  .body = upload->body->str,
                                  .reason = part->reason,
                                  .force = part->force,
                                  .writes = true,
                                  .has_idempotency_key = has_versions,
                                  .minimal = true,
                                  .tag = part};
    upload->unanswered++;
    return true;
}

/* EDIT_UNCHANGED for an error that no price in the service explains. */
static enum edit_outcome outcome_of(const cJSON *error) {
    static const struct {
        const char *code, *field; /* "" is any field */
        enum edit_outcome outcome;
    } codes[] = {{"precondition_failed", "", EDIT_CONDITION_FAILED},
                 {"price_move_too_large", "", EDIT_MOVE_TOO_LARGE},
                 {"currency_required", "", EDIT_NEEDS_CURRENCY},
                 {"invalid_field", "/regular_price", EDIT_NEEDS_PRICE},
                 {"too_many_decimals", "", EDIT_TOO_PRECISE},
                 {"sales_in_old_currency", "", EDIT_SALES_IN_OLD_CURRENCY},
                 {"wrong_currency", "", EDIT_WRONG_CURRENCY},
                 {"invalid_sale", "/sales", EDIT_TOO_MANY_SALES},
                 {"invalid_schedule", "/scheduled", EDIT_TOO_MANY_SCHEDULED}};
    if (strstr(field_text(error, "detail"), "must start in the future"))
        return EDIT_SCHEDULED_IN_PAST;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (strcmp(field_text(error, "code"), codes[i].code) == 0 &&
            g_str_has_suffix(field_text(error, "pointer"), codes[i].field))
            return codes[i].outcome;
    return EDIT_UNCHANGED;
}

/* False unless each error is the outcome of one of the part's edits. */
static bool take_rejection(struct import_part *part, const cJSON *problem) {
    const cJSON *errors = field_of(problem, "errors");
    const cJSON *error;
    cJSON_ArrayForEach(error, errors) {
        const char *pointer = field_text(error, "pointer");
        if (!g_str_has_prefix(pointer, "/prices/") || outcome_of(error) == EDIT_UNCHANGED)
            return false;
        guint64 item = g_ascii_strtoull(pointer + strlen("/prices/"), NULL, 10);
        if (item >= part->count)
            return false;
        part->edits[item].outcome = outcome_of(error);
    }
    return cJSON_GetArraySize(errors) > 0;
}

static enum exit_code take_answer(void *context, struct exchange *exchange) {
    struct upload *upload = context;
    struct import_part *part = exchange->tag;
    const cJSON *answer = exchange->answer;
    if (exchange->status / 100 == 2 || !exchange->outcome_unknown)
        upload->unanswered--;
    if (exchange->status / 100 != 4 || !take_rejection(part, answer)) {
        enum exit_code exit_code = remote_exit_code(upload->remote, exchange);
        if (exit_code != EXIT_CODE_OK)
            return exit_code;
        part->tally =
            (struct import_tally){field_number(answer, "created"), field_number(answer, "updated"),
                                  field_number(answer, "unchanged"), field_number(answer, "deleted")};
        progress_add(&upload->progress, part->count);
    }
    import_parts_end(upload->parts, part);
    return EXIT_CODE_OK;
}

static bool write_parts(void *context, struct import_parts *parts) {
    struct upload *upload = context;
    upload->parts = parts;
    upload->exit_code =
        remote_run(upload->remote, &(struct pipeline){WRITES_AT_ONCE, next_part, take_answer, upload});
    return upload->exit_code == EXIT_CODE_OK;
}

static enum exit_code finish(const struct upload *upload, enum import_result result) {
    progress_clear();
    if (result == IMPORT_OK || result == IMPORT_FAILED)
        return upload->exit_code;
    return result == IMPORT_CONFLICT ? EXIT_CODE_CONFLICT : EXIT_CODE_REFUSED;
}

enum exit_code upload_check(struct remote *remote, struct import *import) {
    struct upload upload = {.remote = remote, .progress.label = "Comparing"};
    return finish(&upload,
                  import_check(import, &(struct import_transport){read_pages, write_parts, &upload}));
}

enum exit_code upload_write(struct remote *remote, struct import *import, const char *batch) {
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    struct upload upload = {.remote = remote,
                            .progress = {.label = "Writing", .total = import_changes(import)},
                            .path = path,
                            .body = body};
    enum exit_code exit_code = finish(
        &upload, import_write(import, batch, &(struct import_transport){read_pages, write_parts, &upload}));
    bool may_stand = import->wrote || (upload.unanswered && exit_code != EXIT_CODE_DENIED);
    return exit_code != EXIT_CODE_OK && may_stand ? EXIT_CODE_UNFINISHED : exit_code;
}
