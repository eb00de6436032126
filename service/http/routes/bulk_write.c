/* PATCH /prices: many prices, all or nothing. */
#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "http/common/body.h"
#include "http/common/directive.h"
#include "http/common/render.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ITEMS = 1000 };

static void render_changes(GString *body, const struct write *write, int64_t now) {
    TEXT_APPEND(body, ",\"changes\":[");
    for (const struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        if (!edit_changes(edit))
            continue;
        render_comma(body);
        g_string_append_c(body, '{');
        render_change(body, edit->key, &edit->before, &edit->after, now, now);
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

static void reply_written(struct request *request, const struct write *write) {
    size_t outcomes[EDIT_SKIPPED + 1] = {0};
    size_t never_charged = 0;
    int64_t now = clock_wall_ms();
    for (size_t i = 0; i < write->count; i++) {
        outcomes[write->edits[i].outcome]++;
        never_charged += price_count_sales_never_charged(&write->edits[i].after, now);
    }
    GString *body = g_string_new(NULL);
    g_string_printf(
        body,
        "{\"batch\":\"%s\",\"dry_run\":%s,\"created\":%zu,\"updated\":%zu,\"deleted\":%zu,\"unchanged\":%zu",
        write->author.batch, write->dry_run ? "true" : "false", outcomes[EDIT_CREATED],
        outcomes[EDIT_UPDATED], outcomes[EDIT_DELETED], outcomes[EDIT_UNCHANGED]);
    if (never_charged)
        g_string_append_printf(body, ",\"sales_never_charged\":%zu", never_charged);
    if (!prefers_minimal(request))
        render_changes(body, write, now);
    request_reply_json(request, 200, g_string_append_c(body, '}'));
}

static const char *choose_batch(struct request *request) {
    const char *given = request->params[PARAM_BATCH];
    if (given && !batch_name_is_valid(given)) {
        problem_reply(request, PROBLEM_BAD_PARAMETER,
                      "\"batch\" must be 1 to %d letters, digits, dots, dashes or "
                      "underscores, and not start with undo-.",
                      BATCH_NAME_MAX);
        return NULL;
    }
    g_autofree char *fresh = g_strdup_printf("bulk-%014" PRIx64, random_id());
    return given ? given : g_string_chunk_insert(request_texts(request), fresh);
}

static void read_items(struct pending_write *pending, const cJSON *item, struct faults *faults) {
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

void handle_bulk_write(struct request *request) {
    static const char *const names[] = {"prices", NULL};
    if (refuse_conditions(request))
        return;
    bool dry_run;
    const char *batch = param_bool(request, PARAM_DRY_RUN, &dry_run) ? choose_batch(request) : NULL;
    g_autofree cJSON *root = batch ? body_parse(request) : NULL;
    if (!root)
        return;
    const cJSON *items;
    struct faults faults = {0};
    size_t count = body_members(root, names, &items, &faults, "")
                       ? body_array_size(items, "prices", MOST_ITEMS, &faults)
                       : 0;
    struct pending_write *pending = pending_write_new(request, count, reply_written);
    pending->is_bulk = true;
    pending->write.dry_run = dry_run;
    pending->write.author.batch = batch;
    read_items(pending, count ? items->child : NULL, &faults);
    if (!faults_reply(&faults, request))
        pending_write_submit(pending);
}
