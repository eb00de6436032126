/* PUT and DELETE /products/{id}/price. */
#include "base/clock.h"
#include "http/common/body.h"
#include "http/common/render.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"

/* Adds a member to the object that `body` ends with, if there is anything to say. */
static void add_warnings(GString *body, const struct price *price, int64_t now) {
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    g_autoptr(GString) warnings = g_string_new("[");
    for (const struct sale *sale = plan.sales.items; sale < plan.sales.items + plan.sales.count; sale++) {
        if (!sale_is_never_charged(sale, price->regular, &plan.schedule, now))
            continue;
        render_comma(warnings);
        g_string_append_printf(warnings, "\"The sale %s%sat ", sale->name, *sale->name ? " " : "");
        money_append(warnings, sale->price, price->currency->decimals);
        g_string_append(warnings, " will never be charged, since it is not below the regular price.\"");
    }
    if (warnings->len > 1)
        g_string_append_printf(g_string_truncate(body, body->len - 1), ",\"warnings\":%s]}", warnings->str);
}

static void reply_written(struct request *request, const struct write *write) {
    const struct edit *edit = write->edits;
    if (edit->kind == EDIT_DELETE) {
        request_reply(request, 204, NULL, NULL);
        return;
    }
    int64_t now = clock_wall_ms();
    GString *body = g_string_sized_new(256);
    render_price(body, edit->key, &edit->after, now, RENDER_SALES);
    if (price_has_plan(&edit->after))
        add_warnings(body, &edit->after, now);
    request_reply_json(request, edit->outcome == EDIT_CREATED ? 201 : 200, body);
    char etag[ETAG_SIZE];
    struct quote quote = price_quote(&edit->after, now);
    price_etag(&edit->after, &quote, etag);
    request_add_header(request, "ETag", etag);
}

static void submit_one(struct pending_write *pending) {
    pending->edits->if_match = pending->request->headers[HEADER_IF_MATCH];
    pending->edits->if_none_match = pending->request->headers[HEADER_IF_NONE_MATCH];
    pending_write_submit(pending);
}

void handle_put_price(struct request *request) {
    g_autofree cJSON *root = body_parse(request);
    if (!root)
        return;
    struct faults faults = {0};
    struct pending_write *pending = pending_write_new(request, 1, reply_written);
    body_edit(request, root, false, pending->edits, &faults, "");
    if (!faults_reply(&faults, request))
        submit_one(pending);
}

void handle_delete_price(struct request *request) {
    struct pending_write *pending = pending_write_new(request, 1, reply_written);
    *pending->edits = (struct edit){.kind = EDIT_DELETE, .key = request->key};
    submit_one(pending);
}
