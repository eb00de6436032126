#include "http/common/body.h"

#include "base/text.h"

#include <string.h>

cJSON *body_parse(struct request *request) {
    if (!request->body) {
        problem_reply(request, PROBLEM_MALFORMED_JSON, "The body is empty; send a JSON object.");
        return NULL;
    }
    struct json_error error;
    cJSON *root = json_parse(request->body->str, request->body->len, &error);
    const char *encoding = request->headers[HEADER_CONTENT_ENCODING];
    if (!root && encoding && g_ascii_strcasecmp(encoding, "identity") != 0)
        problem_reply(request, PROBLEM_UNSUPPORTED_ENCODING, "Send plain JSON, without Content-Encoding.");
    else if (!root)
        problem_reply(request, PROBLEM_MALFORMED_JSON, "The body has %s at byte %zu.", error.cause,
                      error.offset);
    return root;
}

bool body_members(const cJSON *object, const char *const *names, const cJSON **values, struct faults *faults,
                  const char *where) {
    for (size_t i = 0; names[i]; i++)
        values[i] = NULL;
    if (!cJSON_IsObject(object)) {
        faults_add(faults, PROBLEM_INVALID_FIELD, where, NULL, "Give a JSON object.");
        return false;
    }
    unsigned seen = 0;
    for (const cJSON *member = object->child; member; member = member->next) {
        unsigned i = 0;
        while (names[i] && strcmp(names[i], member->string) != 0)
            i++;
        if (!names[i]) {
            g_autofree char *known = g_strjoinv(", ", (char **)names);
            faults_add(faults, PROBLEM_INVALID_FIELD, where, member->string,
                       "The field \"%.64s\" is unknown; the fields here are %s.", member->string, known);
        } else if (seen & 1U << i) {
            faults_add(faults, PROBLEM_INVALID_FIELD, where, names[i], "The field \"%s\" is repeated.",
                       names[i]);
        } else {
            seen |= 1U << i;
            values[i] = cJSON_IsNull(member) ? NULL : member;
        }
    }
    return true;
}

size_t body_array_size(const cJSON *array, const char *field, size_t most, struct faults *faults) {
    size_t size = (size_t)cJSON_GetArraySize(array);
    if (!cJSON_IsArray(array))
        faults_add(faults, PROBLEM_INVALID_FIELD, "", field, "Give \"%s\" as an array.", field);
    else if (size > most)
        faults_add(faults, PROBLEM_TOO_LARGE, "", field, "\"%s\" has %zu items; send at most %zu at a time.",
                   field, size, most);
    return faults->count ? 0 : size;
}

const char *body_key(struct request *request, const cJSON *id, struct key *key) {
    const char *text = id ? id->valuestring : NULL;
    if (!text || (cJSON_IsNumber(id) && text[strspn(text, G_CSET_DIGITS)]))
        return "is needed, as a string";
    const char *fault = product_id_fault(text, strlen(text));
    char storage[KEY_SIZE];
    if (!fault)
        *key = key_copy(key_make(storage, request->list->name, text), request_texts(request));
    return fault;
}

static void read_amount(const cJSON *value, money *amount, struct faults *faults, const char *where) {
    static const char *const advice[] = {
        [MONEY_MALFORMED] =
            "must be a decimal amount such as \"10.00\", with a point and no symbol or separators",
        [MONEY_NEGATIVE] = "must be zero or more",
        [MONEY_TOO_LARGE] = "may have at most 15 digits before the point",
        [MONEY_TOO_PRECISE] = "has more decimals than any currency; nothing is rounded for you"};
    enum money_result result = MONEY_MALFORMED;
    if (cJSON_IsNumber(value))
        result = money_parse_number(value->valuestring, amount);
    else if (cJSON_IsString(value))
        result = money_parse(value->valuestring, strlen(value->valuestring), amount);
    if (result != MONEY_OK)
        faults_add(faults, result == MONEY_TOO_PRECISE ? PROBLEM_TOO_MANY_DECIMALS : PROBLEM_INVALID_AMOUNT,
                   where, value->string, "\"%s\" %s.", value->string, advice[result]);
}

static void read_time(const cJSON *value, int64_t *time, struct faults *faults, const char *where) {
    if (value && !(cJSON_IsString(value) && text_parse_time(value->valuestring, time)))
        faults_add(
            faults, PROBLEM_INVALID_SALE, where, value->string,
            "\"%s\" must be a time with an offset, such as \"2027-11-26T00:00:00+08:00\", from 1970 on.",
            value->string);
}

static void read_sale(const cJSON *object, struct sale *sale, struct faults *faults, const char *where) {
    static const char *const names[] = {"price", "starts_at", "ends_at", NULL};
    const cJSON *values[G_N_ELEMENTS(names)];
    *sale = (struct sale){.starts_at = SALE_NO_START, .ends_at = SALE_NO_END};
    if (!body_members(object, names, values, faults, where))
        return;
    if (values[0])
        read_amount(values[0], &sale->price, faults, where);
    else
        faults_add(faults, PROBLEM_INVALID_SALE, where, "price", "A sale needs a \"price\".");
    read_time(values[1], &sale->starts_at, faults, where);
    read_time(values[2], &sale->ends_at, faults, where);
    if (sale->ends_at <= sale->starts_at)
        faults_add(faults, PROBLEM_INVALID_SALE, where, "ends_at", "A sale must end after it starts.");
}

static const char *read_sales(struct request *request, const cJSON *array, struct faults *faults,
                              const char *where) {
    if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > SALES_MAX) {
        faults_add(faults, PROBLEM_INVALID_SALE, where, "sales", "\"sales\" must be an array of at most %d.",
                   SALES_MAX);
        return NULL;
    }
    struct sales sales = {0};
    size_t earlier_faults = faults->count;
    for (const cJSON *item = array->child; item; item = item->next, sales.count++) {
        g_autofree char *pointer = g_strdup_printf("%s/sales/%zu", where, sales.count);
        read_sale(item, &sales.items[sales.count], faults, pointer);
    }
    if (faults->count == earlier_faults && !sales_arrange(&sales))
        faults_add(faults, PROBLEM_INVALID_SALE, where, "sales",
                   "Two sales overlap; end one before the next starts.");
    g_autoptr(GString) text = g_string_new(NULL);
    sales_append(text, &sales);
    return g_string_chunk_insert(request_texts(request), text->str);
}

static void read_currency(const cJSON *value, struct edit *edit, struct faults *faults, const char *where) {
    const char *code = cJSON_IsString(value) ? value->valuestring : "";
    edit->currency = currency_find(code, strlen(code));
    if (!edit->currency)
        faults_add(faults, PROBLEM_UNKNOWN_CURRENCY, where, "currency",
                   "\"currency\" must be an ISO 4217 code such as \"EUR\", not \"%.16s\".", code);
}

static void read_version(const cJSON *value, struct edit *edit, struct faults *faults, const char *where) {
    const char *text = value->valuestring;
    edit->has_if_version =
        text && text_take_number(&text, '\0', &edit->if_version) && edit->if_version < REVISION_LIMIT;
    if (!edit->has_if_version)
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "if_version",
                   "\"if_version\" must be a version, or 0 for a product that must have no price.");
}

void body_edit(struct request *request, const cJSON *object, bool is_item, struct edit *edit,
               struct faults *faults, const char *where) {
    enum { PRODUCT_ID, IF_VERSION, DELETE, PRICE, REGULAR_PRICE, SALES, CURRENCY };
    static const char *const names[] = {"product_id",    "if_version", "delete",   "price",
                                        "regular_price", "sales",      "currency", NULL};
    const cJSON *values[G_N_ELEMENTS(names)] = {0};
    size_t first = is_item ? PRODUCT_ID : PRICE;
    *edit = (struct edit){.kind = EDIT_SET, .key = request->key, .list_currency = request->list->currency};
    if (!body_members(object, names + first, values + first, faults, where))
        return;
    const char *id_fault = is_item ? body_key(request, values[PRODUCT_ID], &edit->key) : NULL;
    if (id_fault)
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "product_id", "A product id %s.", id_fault);
    if (values[IF_VERSION])
        read_version(values[IF_VERSION], edit, faults, where);
    if (values[DELETE] && !cJSON_IsFalse(values[DELETE])) {
        edit->kind = EDIT_DELETE;
        if (!cJSON_IsTrue(values[DELETE]) || values[PRICE] || values[REGULAR_PRICE] || values[SALES] ||
            values[CURRENCY])
            faults_add(faults, PROBLEM_INVALID_FIELD, where, "delete",
                       "To remove a price, give \"delete\":true and no price, sales or currency.");
        return;
    }
    if (!values[PRICE] == !(values[REGULAR_PRICE] || values[SALES]))
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "price",
                   "Give either \"price\", or \"regular_price\" and/or \"sales\".");

    edit->named_price = values[PRICE] != NULL;
    edit->has_regular = values[PRICE] || values[REGULAR_PRICE];
    if (edit->has_regular)
        read_amount(values[edit->named_price ? PRICE : REGULAR_PRICE], &edit->regular, faults, where);
    if (values[SALES])
        edit->sales = read_sales(request, values[SALES], faults, where);
    if (values[CURRENCY])
        read_currency(values[CURRENCY], edit, faults, where);
}
