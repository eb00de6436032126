#include "cli/product.h"

#include "price/key.h"

#include <inttypes.h>
#include <string.h>

char *product_path(const char *id, const char *rest) {
    const char *fault = product_id_fault(id, strlen(id));
    if (fault) {
        terminal_fail(EXIT_CODE_REFUSED, "a product id %s", fault);
        return NULL;
    }
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    return g_strconcat("/products/", escaped, "/price", rest, NULL);
}

struct table *product_table_new(void) {
    return table_new("PRODUCT\tPRICE\tCURRENCY\tREGULAR\tVERSION\tUPDATED\tSALES");
}

void product_show(const struct command *command, struct table *table, const cJSON *price) {
    if (command->json) {
        answer_print(stdout, price);
        return;
    }
    static const char *const fields[] = {"product_id", "price", "currency", "regular_price"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_add(table, "%s", field_text(price, fields[i]));
    table_add(table, "%" PRIu64, field_number(price, "version"));
    table_add(table, "%s", field_text(price, "updated_at"));
    g_autofree char *sales = answer_describe_sales(price);
    const char *ends_at = field_text(price, "sale_ends_at");
    if (!*sales && *ends_at)
        table_add(table, "%s until %s", field_text(price, "price"), ends_at);
    else
        table_add(table, "%s", sales);
}
