#include "import/product_edit.h"

#include "import/choices.h"

struct sale sale_ending(const char *name) {
    struct sale sale = {.starts_at = SALE_NO_START, .ends_at = 1};
    g_strlcpy(sale.name, name, sizeof sale.name);
    return sale;
}

bool product_adds_unnamed_sales(const struct import *import, const struct product *product) {
    return !product->has_regular && !import->input.has_all_sales && sales_find(&product->sales, "");
}

static bool overlaps_unnamed(const struct sale *sale, const struct sales *sales) {
    for (const struct sale *other = sales->items; other < sales->items + sales->count; other++)
        if (!*other->name && other->starts_at < sale->ends_at && sale->starts_at < other->ends_at)
            return true;
    return false;
}

/* Adds the unnamed sales of `listed` that overlap none of the file's. False if there are too many. */
static bool add_listed_sales(struct sales *sales, const char *listed, int64_t now) {
    struct sales old;
    sales_parse(listed, &old);
    for (const struct sale *sale = old.items; sale < old.items + old.count; sale++) {
        if (*sale->name || sale->ends_at <= now || overlaps_unnamed(sale, sales))
            continue;
        if (sales->count == SALES_MAX)
            return false;
        sales->items[sales->count++] = *sale;
    }
    return sales_arrange(sales);
}

static const char *store_sales(const struct sales *sales, GStringChunk *texts) {
    if (sales->count == 0)
        return "";
    g_autoptr(GString) text = g_string_new(NULL);
    sales_append(text, sales);
    return g_string_chunk_insert(texts, text->str);
}

static void set_sales(struct edit *edit, const struct import *import, const struct product *product,
                      const char *listed, int64_t now, GStringChunk *texts) {
    const char *name = import->options->sale_name;
    bool only_named = !product->has_regular && product->sales.count && !sales_find(&product->sales, "");
    if (!import->input.has_all_sales)
        edit->keep |= KEEP_NAMED_SALES | (name || only_named ? KEEP_UNNAMED_SALES : 0);
    struct sales sales;
    sales.count = product->sales.count;
    memcpy(sales.items, product->sales.items, sales.count * sizeof *sales.items);
    if (name && sales.count == 0)
        sales.items[sales.count++] = sale_ending(name);
    else if (product_adds_unnamed_sales(import, product) && !add_listed_sales(&sales, listed, now))
        edit->outcome = EDIT_TOO_MANY_SALES;
    edit->sales = store_sales(&sales, texts);
}

/* A price that has begun since the file was read is the regular one. */
static void set_schedule(struct edit *edit, const struct import *import, const struct product *product,
                         int64_t now, GStringChunk *texts) {
    struct schedule later = {0};
    for (size_t i = 0; i < product->schedule.count; i++) {
        if (product->schedule.items[i].starts_at > now) {
            later.items[later.count++] = product->schedule.items[i];
        } else {
            edit->has_regular = true;
            edit->regular = product->schedule.items[i].regular;
        }
    }
    g_autoptr(GString) text = g_string_new(NULL);
    schedule_append(text, &later);
    edit->scheduled = g_string_chunk_insert(texts, text->str);
    edit->keep |= import->input.has_all_scheduled ? 0 : KEEP_SCHEDULED;
}

struct edit product_edit(const struct import *import, const struct product *product, const char *listed,
                         int64_t now, GStringChunk *texts) {
    struct edit edit = {.kind = EDIT_SET,
                        .has_regular = product->has_regular,
                        .regular = product->regular,
                        .scheduled = import->input.has_all_scheduled ? "" : NULL,
                        .currency = product->currency_hint.currency,
                        .max_move = import->guards.force ? 0 : import->guards.max_move,
                        .has_if_version = product->has_version,
                        .if_version = product->version};
    /* Rows that are only about the future end no sale. */
    bool only_later = !product->has_regular && product->schedule.count && !product->sales.count;
    if (import->input.sets_sales && !only_later)
        set_sales(&edit, import, product, listed, now, texts);
    if (product->schedule.count)
        set_schedule(&edit, import, product, now, texts);
    return edit;
}

static const char *explain(enum edit_outcome outcome) {
    switch (outcome) {
    case EDIT_CONDITION_FAILED:
        return "it has changed since the version in the file";
    case EDIT_NEEDS_CURRENCY:
        return "neither the file nor the list has a currency for this new product; give --currency";
    case EDIT_NEEDS_PRICE:
        return "a new product, or one in a new currency, needs a regular price that applies now; give it "
               "one, "
               "or skip new products with --update-only";
    case EDIT_TOO_PRECISE:
        return "an amount has more decimals than the product's currency; prices are never rounded";
    case EDIT_SALES_IN_OLD_CURRENCY:
        return "it has sales or scheduled prices in another currency; check --list, or remove them first";
    case EDIT_WRONG_CURRENCY:
        return "it is not in the list's currency; check --list";
    case EDIT_TOO_MANY_SALES:
        return "it would have more than 16 sales that have not ended";
    case EDIT_TOO_MANY_SCHEDULED:
        return "it would have more than 16 scheduled prices";
    default:
        return "the service refuses this price";
    }
}

void product_edit_reject(struct import *import, const struct product *product, enum edit_outcome outcome,
                         const char *why) {
    bool skips = import->options->skip_bad_rows;
    import->conflicts += outcome == EDIT_CONDITION_FAILED;
    import->refused += outcome != EDIT_CONDITION_FAILED;
    if (outcome == EDIT_NEEDS_CURRENCY)
        choices_offer(import->input.report, "--currency", NULL);
    report_add(import->input.report, skips ? FINDING_NOTE : FINDING_FAULT, product->line, "%s\"%s\": %s",
               skips ? "skipped " : "", product->id, why ? why : explain(outcome));
}
