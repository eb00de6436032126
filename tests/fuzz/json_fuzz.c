#include "fuzz/fuzz.h"
#include "http/common/body.h"

static void check_numbers(const cJSON *value) {
    for (; value; value = value->next) {
        must(!cJSON_IsNumber(value) || g_ascii_strtod(value->valuestring, NULL) == value->valuedouble);
        must(!cJSON_IsString(value) || g_utf8_validate(value->valuestring, -1, NULL));
        check_numbers(value->child);
    }
}

static void check_edit(const cJSON *root) {
    struct price_list list = {.name = "default", .currency = currency_find("CNY", 3)};
    struct request request = {.list = &list};
    struct faults faults = {0};
    struct edit edit;
    body_edit(&request, root, true, &edit, &faults, "/prices/0");
    if (faults.count == 0) {
        must(!product_id_fault(key_id(edit.key), strlen(key_id(edit.key))));
        edit_decide(&edit, &PRICE_ABSENT, 0, request_texts(&request));
        struct price_plan plan;
        must(edit_rejects(&edit) || (money_fits(edit.after.regular, edit.after.currency) &&
                                     price_plan_parse(edit.after.plan, &plan)));
    } else {
        must(g_utf8_validate(faults.items->str, -1, NULL));
        g_string_free(faults.items, TRUE);
        g_free(faults.first_detail);
    }
    request_clear(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = terminated(data, size);
    struct json_error error;
    g_autofree cJSON *root = json_parse(text, size, &error);
    must(error.offset <= size);
    check_numbers(root);
    if (root)
        check_edit(root);
    return 0;
}
