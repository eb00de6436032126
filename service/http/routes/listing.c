/* GET /prices: every price of a list, a page at a time. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/json.h"
#include "http/common/paging.h"
#include "http/common/render.h"
#include "http/routes/routes.h"
#include "import/export_rows.h"

#include <sodium.h>
#include <string.h>

#define ID_ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

static void add_price(void *context, struct key key, const struct price *price) {
    struct paged_query *query = context;
    render_comma(query->body);
    render_price(query->body, key, price, query->now, RENDER_SALES);
    g_strlcpy(query->last_id, key_id(key), sizeof query->last_id);
}

/* A listing's "next" is the first page's cursor, a dot, and the last id. */
static void append_next(GString *body, const struct paged_query *query) {
    char id[sodium_base64_ENCODED_LEN(PRODUCT_ID_MAX, ID_ENCODING)];
    sodium_bin2base64(id, sizeof id, (const unsigned char *)query->last_id, strlen(query->last_id),
                      ID_ENCODING);
    g_string_append_c(body, '"');
    paging_append_cursor(body, query->page.cursor);
    g_string_append_printf(body, ".%s\"", id);
}

static bool parse_after(const char *text, struct paged_query *query) {
    size_t length;
    return paging_take_cursor(&text, '.', &query->page.cursor) &&
           sodium_base642bin((unsigned char *)query->last_id, PRODUCT_ID_MAX, text, strlen(text), NULL,
                             &length, NULL, ID_ENCODING) == 0 &&
           !product_id_fault(query->last_id, length);
}

/* Puts "csv" in the place of the page's "prices". */
static void turn_into_csv(GString *body, bool with_header) {
    g_autoptr(cJSON) page = cJSON_Parse(body->str);
    g_autoptr(cJSON) prices = cJSON_DetachItemFromObject(page, "prices");
    g_autofree char *csv = NULL;
    size_t size;
    FILE *out = open_memstream(&csv, &size);
    if (with_header)
        export_write_header(out, false);
    for (const cJSON *price = prices->child; price; price = price->next)
        export_write_rows(out, false, price);
    fclose(out);
    cJSON_AddStringToObject(page, "csv", csv);
    g_autofree char *json = cJSON_PrintUnformatted(page);
    g_string_assign(body, json);
}

static enum db_result read_prices(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    struct page *page = &query->page;
    GString *body = g_string_append(query->body, "{\"prices\":[");
    page->prefix = query->request->params[PARAM_PREFIX];
    page->on_price = add_price;
    page->context = query;
    query->now = clock_wall_ms();
    enum db_result result = pages_read_listing(db, page, query->last_id);
    g_string_append(body,
                    page->has_more ? "],\"has_more\":true,\"next\":" : "],\"has_more\":false,\"next\":null");
    if (page->has_more)
        append_next(body, query);
    TEXT_APPEND(body, ",\"changes_after\":\"");
    paging_append_cursor(body, page->cursor);
    TEXT_APPEND(body, "\"}");
    const char *const *params = query->request->params;
    if (result == DB_OK && g_strcmp0(params[PARAM_CSV], "true") == 0)
        turn_into_csv(body, !params[PARAM_AFTER]);
    return result;
}

void handle_listing(struct request *request) {
    bool csv;
    if (param_bool(request, PARAM_CSV, &csv))
        paging_start(request, parse_after, read_prices);
}
