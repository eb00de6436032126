#include "cli/answer.h"

cJSON *answer_field(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *answer_text(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(answer_field(object, name));
    return text ? text : "";
}

uint64_t answer_number(const cJSON *object, const char *name) {
    double number = cJSON_GetNumberValue(answer_field(object, name));
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

bool answer_flag(const cJSON *object, const char *name) {
    return cJSON_IsTrue(answer_field(object, name));
}

/* cJSON prints 15 digits when they come close, and a version has 16. */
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
    const cJSON *sales = answer_field(price, "sales");
    const cJSON *sale;
    cJSON_ArrayForEach(sale, sales) {
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", answer_text(sale, "price"));
        if (*answer_text(sale, "starts_at"))
            g_string_append_printf(out, " from %s", answer_text(sale, "starts_at"));
        if (*answer_text(sale, "ends_at"))
            g_string_append_printf(out, " until %s", answer_text(sale, "ends_at"));
    }
    return g_string_free(out, FALSE);
}

char *answer_describe_price(const cJSON *price) {
    if (!cJSON_IsObject(price))
        return g_strdup("-");
    g_autofree char *sales = answer_describe_sales(price);
    return g_strdup_printf("%s %s%s%s", answer_text(price, "regular_price"), answer_text(price, "currency"),
                           *sales ? ", sale " : "", sales);
}
