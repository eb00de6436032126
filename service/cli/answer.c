#include "cli/answer.h"

/* cJSON may round a number to 15 digits, but a version has 16. So numbers are turned into text first. */
static void spell_out_numbers(cJSON *value) {
    if (cJSON_IsNumber(value)) {
        value->type = cJSON_Raw;
        value->valuestring = g_strdup_printf("%.17g", value->valuedouble);
    }
    for (cJSON *child = value->child; child; child = child->next)
        spell_out_numbers(child);
}

void answer_print(FILE *out, const cJSON *value) {
    g_autoptr(cJSON) copy = cJSON_Duplicate(value, true);
    spell_out_numbers(copy);
    char *text = cJSON_PrintUnformatted(copy);
    fprintf(out, "%s\n", text);
    cJSON_free(text);
}

char *answer_describe_sales(const cJSON *price) {
    GString *out = g_string_new(NULL);
    const cJSON *sales = field_of(price, "sales");
    const cJSON *sale;
    cJSON_ArrayForEach(sale, sales) {
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", field_text(sale, "price"));
        if (*field_text(sale, "starts_at"))
            g_string_append_printf(out, " from %s", field_text(sale, "starts_at"));
        if (*field_text(sale, "ends_at"))
            g_string_append_printf(out, " until %s", field_text(sale, "ends_at"));
    }
    return g_string_free(out, FALSE);
}

char *answer_describe_price(const cJSON *price) {
    if (!cJSON_IsObject(price))
        return g_strdup("-");
    g_autofree char *sales = answer_describe_sales(price);
    return g_strdup_printf("%s %s%s%s", field_text(price, "regular_price"), field_text(price, "currency"),
                           *sales ? ", sale " : "", sales);
}
