#include "import/product_edit.h"

struct edit product_edit(const struct import *import, const struct product *product, GString *sales) {
    sales_append(g_string_truncate(sales, 0), &product->sales);
    return (struct edit){.kind = EDIT_SET,
                         .has_regular = product->has_regular,
                         .regular = product->regular,
                         .sales = import->plan.sets_sales ? sales->str : NULL,
                         .currency = product->currency_hint.currency,
                         .list_currency = import->options->list_currency,
                         .max_move = import->guards.force ? 0 : import->guards.max_move,
                         .has_if_version = product->has_version,
                         .if_version = product->version};
}

static const char *explain(enum edit_outcome outcome) {
    switch (outcome) {
    case EDIT_CONDITION_FAILED:
        return "it has changed since the version in the file";
    case EDIT_NEEDS_CURRENCY:
        return "neither the file nor the list has a currency for this new product; give --currency";
    case EDIT_NEEDS_PRICE:
        return "a new product, or one in a new currency, needs a regular price";
    case EDIT_TOO_PRECISE:
        return "an amount has more decimals than the product's currency; prices are never rounded";
    case EDIT_SALES_IN_OLD_CURRENCY:
        return "it has sales in another currency; check --list, or replace them with a sale_price column, "
               "which may be empty";
    default:
        return "the service refuses this price";
    }
}

void product_edit_reject(struct import *import, const struct product *product, enum edit_outcome outcome,
                         const char *why) {
    bool skips = import->options->skip_bad_rows;
    import->conflicts += outcome == EDIT_CONDITION_FAILED;
    import->refused += outcome != EDIT_CONDITION_FAILED;
    report_add(import->plan.report, skips ? FINDING_NOTE : FINDING_FAULT, product->line, "%s\"%s\": %s",
               skips ? "skipped " : "", product->id, why ? why : explain(outcome));
}
