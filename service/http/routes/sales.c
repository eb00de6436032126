/* GET /sales: a list's named sales that have not ended. */
#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/paging.h"
#include "http/common/render.h"
#include "http/routes/routes.h"

#include <inttypes.h>
#include <string.h>

enum { PAGE_PRODUCTS = 10000 };

/* Over all its products: the earliest start and the latest end. */
struct sale_summary {
    struct sale sale;
    uint64_t products;
};

struct summing {
    struct paged_query *query;
    GTree *by_name;
};

static void add_sales(void *context, struct key key, const struct price *price) {
    const struct summing *summing = context;
    struct sales sales;
    sales_parse(price->plan, &sales);
    g_strlcpy(summing->query->last_id, key_id(key), sizeof summing->query->last_id);
    for (const struct sale *sale = sales.items; sale < sales.items + sales.count; sale++) {
        if (!*sale->name || sale->ends_at <= summing->query->now)
            continue;
        struct sale_summary *summary = g_tree_lookup(summing->by_name, sale->name);
        if (!summary) {
            summary = g_memdup2(&(struct sale_summary){.sale = *sale}, sizeof *summary);
            g_tree_insert(summing->by_name, summary->sale.name, summary);
        }
        summary->products++;
        summary->sale.starts_at = MIN(summary->sale.starts_at, sale->starts_at);
        summary->sale.ends_at = MAX(summary->sale.ends_at, sale->ends_at);
    }
}

static gboolean render_summary(G_GNUC_UNUSED void *name, void *value, void *body) {
    const struct sale_summary *summary = value;
    render_comma(body);
    g_string_append_printf(body,
                           "{\"name\":\"%s\",\"products\":%" PRIu64 ",\"starts_at\":", summary->sale.name,
                           summary->products);
    sale_bound_append_json(body, summary->sale.starts_at);
    sale_bound_append_json(g_string_append(body, ",\"ends_at\":"), summary->sale.ends_at);
    TEXT_APPEND(body, "}");
    return FALSE;
}

static int compare_names(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    return strcmp(left, right);
}

static enum db_result read_sales(struct db_call *call, struct db *db) {
    struct paged_query *query = CONTAINER_OF(call, struct paged_query, call);
    g_autoptr(GTree) by_name = g_tree_new_full(compare_names, NULL, NULL, g_free);
    struct page page = {.list = query->page.list,
                        .limit = PAGE_PRODUCTS,
                        .on_price = add_sales,
                        .context = &(struct summing){query, by_name}};
    query->now = clock_wall_ms();
    enum db_result result;
    do {
        result = pages_read_plans(db, &page, query->last_id);
    } while (result == DB_OK && page.has_more);
    g_tree_foreach(by_name, render_summary, g_string_append(query->body, "{\"sales\":["));
    TEXT_APPEND(query->body, "]}");
    return result;
}

void handle_sales(struct request *request) {
    paging_start(request, NULL, read_sales);
}
