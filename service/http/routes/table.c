/* GET /prices/table: a list as lines of text, for programs that compare all of it with a copy of their own.
 */
#include "base/text.h"
#include "base/util.h"
#include "http/common/paging.h"
#include "http/routes/routes.h"

enum { MOST_LINES = 20000 };

struct table_query {
    struct request *request;
    struct db_call call;
    struct page page;
    GString *body;
};

static void table_query_free(void *state) {
    g_autofree struct table_query *query = state;
    if (query->body)
        g_string_free(query->body, TRUE);
}

/* An id has no control characters, so it needs no quoting. */
static void add_line(void *context, const char *id, const struct price *price, enum row_status status) {
    GString *body = context;
    g_string_append_c(g_string_append(body, id), '\t');
    text_append_number(body, price->version);
    g_string_append_c(body, '\t');
    g_string_append_c(g_string_append(body, price->currency->code), '\t');
    money_append(body, price->regular, price->currency->decimals);
    g_string_append_c(body, '\t');
    g_string_append_len(body, price->plan, (gssize)price_plan_length(price));
    text_append_number(g_string_append_c(body, '\t'), status);
    g_string_append_c(body, '\n');
}

static enum db_result read_table(struct db_call *call, struct db *db) {
    struct table_query *query = CONTAINER_OF(call, struct table_query, call);
    const char *after = query->request->params[PARAM_AFTER];
    return pages_read_table(db, &query->page, after ? after : "");
}

static void on_table(struct db_call *call) {
    struct table_query *query = CONTAINER_OF(call, struct table_query, call);
    if (paging_reply_failure(query->request, call->result, &query->page))
        return;
    request_reply(query->request, 200, "text/plain; charset=utf-8", g_steal_pointer(&query->body));
    request_add_header(query->request, "X-Content-Type-Options", "nosniff");
}

void handle_table(struct request *request) {
    unsigned limit = MOST_LINES;
    if (!param_number(request, PARAM_LIMIT, 1, MOST_LINES, &limit))
        return;
    GString *body = g_string_new(NULL);
    struct table_query *query = request_keep(request, g_new(struct table_query, 1), table_query_free);
    *query = (struct table_query){
        .request = request,
        .call = {.pool = api_of(request)->queries,
                 .origin = request->worker->loop,
                 .run = read_table,
                 .done = on_table},
        .page = {.list = request->list->name, .limit = limit, .on_row = add_line, .context = body},
        .body = body};
    request_park(request);
    db_call_send(&query->call);
}
