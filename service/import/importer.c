#include "import/importer.h"

#include "base/json_fields.h"
#include "base/random.h"
#include "base/text.h"

#include <inttypes.h>

/* A bulk write takes 1,000 prices and 1 MiB. The product that passes PART_BYTES still fits in the rest. */
enum { PART_PRODUCTS = 1000, PART_BYTES = 1000 * 1000 };

struct part {
    size_t first_row;
    unsigned products;
    bool has_symbol; /* some product's currency is known only by a sign such as $ */
    bool unchanged;  /* the check found that it would change nothing */
};

static void append_product(GString *out, const struct plan *plan, const struct product *product) {
    TEXT_APPEND(out, "{\"product_id\":");
    text_append_json(out, product->id);
    if (product->has_regular) {
        TEXT_APPEND(out, ",\"regular_price\":");
        money_append_json(out, product->regular, MONEY_DECIMALS);
    }
    if (product->currency_hint.currency) {
        TEXT_APPEND(out, ",\"currency\":");
        text_append_json(out, product->currency_hint.currency->code);
    }
    if (plan->sets_sales) {
        g_string_append_c(out, ',');
        sales_append_json(out, &product->sales, MONEY_DECIMALS);
    }
    g_string_append_c(out, '}');
}

/* This is the first walk over the products, so it also reports the rows of one id that disagree. */
static void cut_into_parts(struct import *import) {
    struct plan *plan = &import->plan;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(digest, (const guchar *)import->options->list, -1);
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t row = 0; row < plan->rows->len;) {
        struct part part = {.first_row = row};
        g_string_truncate(body, 0);
        for (; row < plan->rows->len && part.products < PART_PRODUCTS && body->len < PART_BYTES;
             part.products++) {
            struct product product;
            plan_take_product(plan, &row, &product);
            append_product(body, plan, &product);
            part.has_symbol |= product.currency_hint.symbol != NULL;
            import->needs_old_prices |= !product.has_regular || !product.currency_hint.currency;
        }
        g_checksum_update(digest, (const guchar *)body->str, (gssize)body->len);
        g_array_append_val(import->parts, part);
        import->products += part.products;
    }
    import->batch_prefix = g_strdup_printf("import-%.12s-", g_checksum_get_string(digest));
}

bool import_read(struct import *import, const struct import_options *options, FILE *file, const char *name,
                 struct import_report *report) {
    *import = (struct import){.options = options,
                              .parts = g_array_new(FALSE, FALSE, sizeof(struct part)),
                              .preview = options->dry_run ? preview_new((size_t)options->shown) : NULL};
    if (!plan_read(&import->plan, options, file, name, report))
        return false;
    cut_into_parts(import);
    return true;
}

void import_clear(struct import *import) {
    plan_clear(&import->plan);
    g_array_unref(import->parts);
    g_free(import->batch_prefix);
    g_clear_pointer(&import->preview, preview_free);
}

static struct part *part_at(const struct import *import, size_t index) {
    return &g_array_index(import->parts, struct part, index);
}

bool import_next_request(struct import *import, GString *body, struct import_request *request) {
    while (import->next_part < import->parts->len && part_at(import, import->next_part)->unchanged) {
        unsigned skipped = part_at(import, import->next_part++)->products;
        import->tally.unchanged += skipped;
        import->products_done += skipped;
    }
    if (import->next_part == import->parts->len)
        return false;

    const struct part *part = part_at(import, import->next_part);
    g_string_assign(body, "{\"prices\":[");
    for (size_t i = 0, row = part->first_row; i < part->products; i++) {
        struct product product;
        plan_take_product(&import->plan, &row, &product);
        append_product(body, &import->plan, &product);
        g_string_append(body, i + 1 < part->products ? "," : "]}");
    }
    request->part = import->next_part++;
    request->needs_changes = !import->writing && (import->preview || part->has_symbol);
    return true;
}

/* The service's advice names JSON fields. Where that would not help with a file, this gives other advice. */
static const char *explain(const cJSON *error) {
    const char *code = field_text(error, "code");
    if (strcmp(code, "currency_required") == 0)
        return "neither the file nor the list has a currency for this new product; give --currency";
    if (strcmp(code, "sales_in_old_currency") == 0)
        return "it has sales in another currency; replace them with a sale_price column, which may be empty";
    return field_text(error, "detail");
}

bool import_take_refusal(struct import *import, size_t index, const cJSON *problem) {
    struct plan *plan = &import->plan;
    const struct part *part = part_at(import, index);
    const cJSON *by_product[PART_PRODUCTS] = {0};
    const cJSON *errors = field_of(problem, "errors");
    const cJSON *error;
    cJSON_ArrayForEach(error, errors) {
        const char *pointer = field_text(error, "pointer");
        if (!g_str_has_prefix(pointer, "/prices/"))
            return false;
        guint64 product = g_ascii_strtoull(pointer + strlen("/prices/"), NULL, 10);
        if (product >= part->products)
            return false;
        by_product[product] = error;
    }
    for (size_t i = 0, row = part->first_row; i < part->products; i++) {
        struct product product;
        plan_take_product(plan, &row, &product);
        if (by_product[i])
            report_fault(plan->report, product.line, "\"%s\": %s", product.id, explain(by_product[i]));
    }
    import->products_done += part->products;
    return cJSON_GetArraySize(errors) > 0;
}

/* A sign such as $ fits several currencies, and only the service knows which one the product would get. This
 * compares the two. The changes come in the order of the part's products, without the unchanged ones. */
static void check_symbols(struct plan *plan, const struct part *part, const cJSON *changes) {
    const cJSON *change = cJSON_GetArrayItem(changes, 0);
    for (size_t i = 0, row = part->first_row; i < part->products && change; i++) {
        struct product product;
        plan_take_product(plan, &row, &product);
        if (strcmp(product.id, field_text(change, "product_id")) != 0)
            continue;
        const char *code = field_text(field_of(change, "new"), "currency");
        if (!currency_hint_merge(&product.currency_hint,
                                 (struct currency_hint){.currency = currency_find(code, strlen(code))}))
            report_fault(plan->report, product.line,
                         "the row is in %s, but \"%s\" would be in %s; give --currency",
                         currency_hint_name(product.currency_hint), product.id, code);
        change = change->next;
    }
}

void import_take_answer(struct import *import, size_t index, const cJSON *answer) {
    struct part *part = part_at(import, index);
    import->products_done += part->products;
    import->tally.created += field_number(answer, "created");
    import->tally.updated += field_number(answer, "updated");
    import->tally.unchanged += field_number(answer, "unchanged");
    part->unchanged = field_number(answer, "unchanged") == part->products;
    import->wrote |= import->writing;
    const cJSON *changes = field_of(answer, "changes");
    if (part->has_symbol)
        check_symbols(&import->plan, part, changes);
    for (const cJSON *change = cJSON_GetArrayItem(changes, 0); change && import->preview;
         change = change->next)
        preview_add(import->preview, change);
}

static bool run_pass(struct import *import, const struct import_transport *transport, bool writing) {
    import->writing = writing;
    import->next_part = 0;
    import->products_done = 0;
    import->tally = (struct import_tally){0};
    return transport->send_parts(transport->context, import);
}

/* The service can refuse a valid row only because of a price that it has, or one that it lacks and the row
 * relies on. So complete rows for an empty list need no check. */
static bool check_with_service(struct import *import, const struct import_transport *transport) {
    bool needed = import->preview || import->needs_old_prices;
    if (!needed && !transport->list_has_prices(transport->context, &needed))
        return false;
    return !needed || run_pass(import, transport, false);
}

static enum import_result result_of(const struct import *import, bool answered) {
    if (import->plan.report->faults)
        return IMPORT_REFUSED;
    return answered ? IMPORT_OK : IMPORT_FAILED;
}

enum import_result import_check(struct import *import, const struct import_transport *transport) {
    const struct plan *plan = &import->plan;
    if (plan->report->faults)
        return IMPORT_REFUSED;
    bool answered = check_with_service(import, transport);
    if (import->products == 0 && plan->without_price + plan->filtered > 0) {
        report_error(plan->report, "no row%s has a price; nothing was imported",
                     plan->filtered ? " that --where picks" : "");
        return IMPORT_REFUSED;
    }
    return result_of(import, answered);
}

enum import_result import_write(struct import *import, const struct import_transport *transport) {
    return result_of(import, run_pass(import, transport, true));
}

char *import_new_batch_name(const struct import *import) {
    return g_strdup_printf("%s%08" PRIx32, import->batch_prefix, (uint32_t)random_id());
}

cJSON *import_summary(const struct import *import, const char *batch) {
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddItemToObject(summary, "batch", batch ? cJSON_CreateString(batch) : cJSON_CreateNull());
    cJSON_AddBoolToObject(summary, "dry_run", import->preview != NULL);
    cJSON_AddNumberToObject(summary, "created", (double)import->tally.created);
    cJSON_AddNumberToObject(summary, "updated", (double)import->tally.updated);
    cJSON_AddNumberToObject(summary, "unchanged", (double)import->tally.unchanged);
    cJSON_AddNumberToObject(summary, "skipped", (double)import->plan.without_price);
    cJSON_AddNumberToObject(summary, "filtered", (double)import->plan.filtered);
    if (import->preview)
        cJSON_AddItemToObject(summary, "changes", preview_to_json(import->preview));
    return summary;
}
