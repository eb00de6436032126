/* GET /products/{id}/price?at=TIME: what was charged then, or will be by today's plan. */
#include "base/text.h"
#include "base/util.h"
#include "http/common/body.h"
#include "http/common/paging.h"
#include "http/common/render.h"
#include "http/routes/routes.h"

struct past_query {
    struct request *request;
    struct db_call call;
    struct page page;
    int64_t at;
    bool with_sales;
    const struct price_list *list; /* the one that answers */
    struct key key;
    char key_text[KEY_SIZE];
    struct price price;
};

static void keep_price(void *context, G_GNUC_UNUSED struct key key, const struct price *price) {
    struct past_query *query = context;
    query->price = price_copy(*price, request_texts(query->request));
}

/* It follows the fallbacks as they are now. */
static enum db_result read_state(struct db_call *call, struct db *db) {
    struct past_query *query = CONTAINER_OF(call, struct past_query, call);
    const struct request *request = query->request;
    for (const struct price_list *list = request->list; list; list = list->fallback) {
        query->list = list;
        query->key = key_make(query->key_text, list->name, key_id(request->key));
        enum db_result result = pages_read_state_at(db, &query->page, query->key, query->at);
        if (list != request->list && query->price.currency != list->currency)
            query->price = PRICE_ABSENT;
        if (result != DB_OK || query->page.gone || query->price.currency)
            return result;
    }
    return DB_OK;
}

static void on_state(struct db_call *call) {
    const struct past_query *query = CONTAINER_OF(call, struct past_query, call);
    struct request *request = query->request;
    if (call->result != DB_CALL_OK) {
        paging_reply_failure(request, call->result, &query->page);
    } else if (query->page.gone) {
        problem_reply(request, PROBLEM_HISTORY_PRUNED,
                      "The product's history no longer goes back that far; see PRICED_HISTORY_DAYS.");
    } else if (!query->price.currency) {
        problem_reply(request, PROBLEM_NO_PRICE, "Product \"%s\" has no price in list \"%s\" at that time.",
                      key_id(request->key), request->list->name);
    } else if (access_require_list(request, query->list->name)) { /* It shows the past, or a plan. */
        GString *body = g_string_new(NULL);
        render_price(body, query->key, &query->price, query->at, query->with_sales ? RENDER_SALES : 0);
        request_reply_json(request, 200, body);
    }
}

void handle_price_at(struct request *request, bool with_sales) {
    struct past_query *query = request_keep(request, g_new(struct past_query, 1), g_free);
    *query = (struct past_query){.request = request,
                                 .call = {.pool = api_of(request)->queries,
                                          .origin = request->worker->loop,
                                          .run = read_state,
                                          .done = on_state},
                                 .page = {.on_price = keep_price, .context = query},
                                 .with_sales = with_sales};
    if (!access_require(request, ACCESS_READ))
        return;
    /* A plus sign that was not percent-encoded arrives as a space. */
    g_autofree char *time = g_strdelimit(g_strdup(request->params[PARAM_AT]), " ", '+');
    if (!text_parse_time(time, &query->at)) {
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"at\" must be " TIME_ADVICE ".");
        return;
    }
    request_park(request);
    db_call_send(&query->call);
}
