/* POST /batches/{batch}/revert, and DELETE /sales/{name}, which answers like it. */
#include "write/revert.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/render.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"

#include <inttypes.h>

enum { REVERTIBLE_NAME_MAX = LOGGED_BATCH_MAX - (sizeof REVERT_PREFIX - 1) };

static void reply_done(struct request *request, const struct revert *revert) {
    GString *body = g_string_new(NULL);
    g_string_printf(body,
                    "{\"batch\":\"%s\",\"reverted\":%" PRIu64 ",\"already_reverted\":%" PRIu64
                    ",\"skipped_count\":%" PRIu64 ",\"skipped\":[",
                    revert->batch, revert->reverted, revert->already_reverted, revert->skipped_count);
    for (unsigned i = 0; i < revert->skipped->len; i++) {
        render_comma(body);
        g_string_append_c(body, '{');
        key_append_json(body, key_view(revert->skipped->pdata[i]));
        g_string_append_c(body, '}');
    }
    request_reply_json(request, 200, g_string_append(body, "]}"));
    if (revert->replayed)
        request_add_header(request, "Idempotent-Replayed", "true");
}

static void reply_incomplete(struct request *request, const struct revert *revert) {
    const struct series *series = &revert->series;
    if (revert->reverted > 0 || (revert->is_mistake && !revert_found_nothing(revert)))
        problem_reply(request, PROBLEM_REVERT_INCOMPLETE,
                      "It stopped after at least %" PRIu64
                      " prices, in the batch %s, because %s. Repeat it to finish.",
                      revert->reverted, revert->batch,
                      series->result == SERIES_STOPPING ? "this instance is stopping"
                                                        : "a store was busy or out of reach");
    else if (series->result == SERIES_STOPPING)
        problem_reply(request, PROBLEM_NOT_READY, "This instance is stopping. Nothing changed; try again.");
    else
        reply_write_failure(request, series->write.result);
}

static void on_reverted(struct series *series) {
    const struct revert *revert = CONTAINER_OF(series, struct revert, series);
    struct request *request = revert->context;
    if (series->result != SERIES_DONE)
        reply_incomplete(request, revert);
    else if (revert->walk.pruned && !revert->replayed)
        problem_reply(request, PROBLEM_BATCH_PRUNED,
                      "Changes of this batch have been pruned from the history, so it cannot be undone. This "
                      "request reverted %" PRIu64 " prices.",
                      revert->reverted);
    else if (!revert_found_nothing(revert))
        reply_done(request, revert);
    else if (revert->is_sale)
        problem_reply(request, PROBLEM_NO_SALE,
                      "No product of list \"%s\" has the sale \"%s\". It may have ended.", request->list_name,
                      revert->walk.name);
    else
        problem_reply(
            request, PROBLEM_NO_BATCH,
            "The history has no change of batch \"%s\"%s. A batch that changed nothing leaves none.",
            revert->walk.name, revert->walk.lists ? " in these lists" : "");
}

/* NULL if the request is answered. */
static struct revert *prepare(struct request *request, const char *what, int longest_name) {
    if (!text_is_name(request->segment, (size_t)longest_name)) {
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "A %s is named with 1 to %d letters, digits, dots, dashes or underscores.", what,
                      longest_name);
        return NULL;
    }
    struct revert *revert = request_keep(request, revert_new(), revert_free);
    prepare_series(request, &revert->series, on_reverted);
    revert->context = request;
    revert->walk.name = request->segment;
    revert->walk.lists = access_lists(request);
    g_autofree char *lists = revert->walk.lists ? g_strjoinv("+", (char **)revert->walk.lists) : NULL;
    if (refuse_conditions(request) || !param_bool(request, PARAM_MISTAKE, &revert->is_mistake) ||
        !take_write_params(request, &revert->series.write) ||
        !take_idempotency_key(request, lists, &revert->series.write))
        return NULL;
    request_park(request);
    return revert;
}

void handle_revert(struct request *request) {
    struct revert *revert = prepare(request, "batch to revert", REVERTIBLE_NAME_MAX);
    if (revert)
        revert_batch(revert);
}

void handle_cancel_sale(struct request *request) {
    struct revert *revert = prepare(request, "sale", SALE_NAME_MAX);
    if (revert)
        revert_cancel_sale(revert);
}
