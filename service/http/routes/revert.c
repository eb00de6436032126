/* POST /batches/{batch}/revert. */
#include "write/revert.h"
#include "base/text.h"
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
                    revert->write.author.batch, revert->reverted, revert->already_reverted,
                    revert->skipped_count);
    for (unsigned i = 0; i < revert->skipped->len; i++) {
        render_comma(body);
        g_string_append_c(body, '{');
        render_key(body, key_view(revert->skipped->pdata[i]));
        g_string_append_c(body, '}');
    }
    request_reply_json(request, 200, g_string_append(body, "]}"));
    if (revert->replayed)
        request_add_header(request, "Idempotent-Replayed", "true");
}

static void on_reverted(struct revert *revert) {
    struct request *request = revert->context;
    if (revert->result == REVERT_DONE)
        reply_done(request, revert);
    else if (revert->result == REVERT_NO_BATCH)
        problem_reply(
            request, PROBLEM_NO_BATCH,
            "The history has no change of batch \"%s\"%s. A batch that changed nothing leaves none.",
            revert->walk.name, revert->walk.list ? " in this list" : "");
    else if (revert->result == REVERT_PRUNED)
        problem_reply(request, PROBLEM_BATCH_PRUNED,
                      "Changes of this batch have been pruned from the history, so it cannot be undone. This "
                      "request reverted %" PRIu64 " prices.",
                      revert->reverted);
    else if (revert->reverted > 0)
        problem_reply(request, PROBLEM_REVERT_INCOMPLETE,
                      "The revert stopped after at least %" PRIu64
                      " prices, because %s. Repeat it to finish.",
                      revert->reverted,
                      revert->result == REVERT_STOPPING ? "this instance is stopping"
                                                        : "a store was busy or out of reach");
    else if (revert->result == REVERT_STOPPING)
        problem_reply(request, PROBLEM_NOT_READY, "This instance is stopping. Nothing changed; try again.");
    else
        reply_write_failure(request, revert->write.result);
}

void handle_revert(struct request *request) {
    if (!text_is_name(request->segment, REVERTIBLE_NAME_MAX)) {
        problem_reply(request, PROBLEM_BAD_REQUEST,
                      "A batch to revert is named with 1 to %d letters, digits, dots, dashes or underscores.",
                      REVERTIBLE_NAME_MAX);
        return;
    }
    const struct api *api = api_of(request);
    struct revert *revert = request_keep(request, revert_new(), revert_free);
    revert->writer = api->writer;
    revert->queries = api->queries;
    revert->stopping = &request->worker->server->draining;
    revert->done = on_reverted;
    revert->context = request;
    revert->walk.name = request->segment;
    revert->walk.list = request->params[PARAM_LIST];
    revert->write.author.actor = request->caller->name;
    revert->write.origin = request->worker->loop;
    if (refuse_conditions(request) || !take_write_params(request, &revert->write) ||
        !take_idempotency_key(request, revert->walk.list, &revert->write))
        return;
    request_park(request);
    revert_start(revert);
}
