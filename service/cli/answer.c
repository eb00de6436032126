#include "cli/answer.h"

#include <string.h>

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

static void append_time(GString *out, const char *word, const cJSON *object, const char *field) {
    if (*field_text(object, field))
        g_string_append_printf(out, " %s %s", word, field_text(object, field));
}

char *answer_describe_plan(const cJSON *price) {
    GString *out = g_string_new(NULL);
    for (const cJSON *sale = cJSON_GetArrayItem(field_of(price, "sales"), 0); sale; sale = sale->next) {
        g_string_append_printf(out, "%s%s", out->len ? ", " : "", field_text(sale, "price"));
        if (*field_text(sale, "name"))
            g_string_append_printf(out, " (%s)", field_text(sale, "name"));
        append_time(out, "from", sale, "starts_at");
        append_time(out, "until", sale, "ends_at");
    }
    for (const cJSON *next = cJSON_GetArrayItem(field_of(price, "scheduled"), 0); next; next = next->next) {
        g_string_append_printf(out, "%sregular %s", out->len ? ", " : "", field_text(next, "regular_price"));
        append_time(out, "from", next, "starts_at");
    }
    return g_string_free(out, FALSE);
}

char *answer_describe_price(const cJSON *price) {
    if (!cJSON_IsObject(price))
        return g_strdup("-");
    g_autofree char *plan = answer_describe_plan(price);
    const char *separator = cJSON_GetArraySize(field_of(price, "sales")) ? ", sale " : ", ";
    return g_strdup_printf("%s %s%s%s", field_text(price, "regular_price"), field_text(price, "currency"),
                           *plan ? separator : "", plan);
}

char *answer_describe_charge(const cJSON *price) {
    if (!cJSON_IsObject(price))
        return g_strdup("-");
    const char *regular = field_text(price, "regular_price");
    bool is_sale = strcmp(field_text(price, "price"), regular) != 0;
    return g_strdup_printf("%s %s%s%s", field_text(price, "price"), field_text(price, "currency"),
                           is_sale ? " on sale, regular " : "", is_sale ? regular : "");
}
