#include "cli/product.h"

#include "import/datetime.h"
#include "price/edit.h"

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
    g_autofree char *described = answer_describe_plan(price);
    g_autoptr(GString) plan = g_string_new(described);
    if (!plan->len && *field_text(price, "sale_ends_at"))
        g_string_printf(plan, "%s until %s", field_text(price, "price"), field_text(price, "sale_ends_at"));
    if (*field_text(price, "prior_price"))
        g_string_append_printf(plan, "%sprior price %s", plan->len ? ", " : "",
                               field_text(price, "prior_price"));
    table_add(table, "%s", plan->str);
}

void keep_append_json(GString *out, unsigned keep) {
    const char *separator = ",\"keep\":[";
    for (unsigned bit = 0; edit_keep_names[bit]; bit++) {
        if (keep & 1U << bit) {
            g_string_append_printf(out, "%s\"%s\"", separator, edit_keep_names[bit]);
            separator = ",";
        }
    }
    g_string_append(out, keep ? "]" : "");
}

bool flag_read_zone(const char *name, GTimeZone **zone) {
    g_autofree char *fault = datetime_find_zone(name, zone);
    if (fault)
        terminal_fail(EXIT_CODE_USAGE, "%s", fault);
    return !fault;
}

bool flag_read_time(const char *flag, const char *text, GTimeZone *zone, int64_t *time) {
    const char *fault = datetime_parse(text, &(struct calendar){.zone = zone}, false, time);
    if (fault)
        terminal_fail(EXIT_CODE_USAGE, "%s \"%s\" %s", flag, text, fault);
    return !fault;
}
