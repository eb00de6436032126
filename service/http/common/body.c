#include "http/common/body.h"

#include "base/text.h"
#include "http/common/body_plan.h"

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

void body_amount(const cJSON *value, money *amount, struct faults *faults, const char *where) {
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
    enum { PRODUCT_ID, IF_VERSION, DELETE, PRICE, REGULAR_PRICE, SALES, SALE, SCHEDULED, KEEP, CURRENCY };
    static const char *const names[] = {"product_id",    "if_version", "delete", "price",
                                        "regular_price", "sales",      "sale",   "scheduled",
                                        "keep",          "currency",   NULL};
    const cJSON *values[G_N_ELEMENTS(names)] = {0};
    size_t first = is_item ? PRODUCT_ID : PRICE;
    *edit = (struct edit){.kind = EDIT_SET, .key = request->key};
    if (!body_members(object, names + first, values + first, faults, where))
        return;
    const char *id_fault = is_item ? body_key(request, values[PRODUCT_ID], &edit->key) : NULL;
    if (id_fault)
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "product_id", "A product id %s.", id_fault);
    if (values[IF_VERSION])
        read_version(values[IF_VERSION], edit, faults, where);
    if (values[DELETE] && !cJSON_IsFalse(values[DELETE])) {
        edit->kind = EDIT_DELETE;
        bool alone = cJSON_IsTrue(values[DELETE]);
        for (size_t i = PRICE; i <= CURRENCY; i++)
            alone &= !values[i];
        if (!alone)
            faults_add(faults, PROBLEM_INVALID_FIELD, where, "delete",
                       "To remove a price, give \"delete\":true and no price, sales or currency.");
        return;
    }
    bool beside_price = values[REGULAR_PRICE] || values[SALES] || values[SALE];
    if (values[PRICE] ? beside_price : !beside_price && !values[SCHEDULED])
        faults_add(
            faults, PROBLEM_INVALID_FIELD, where, "price",
            "Give either \"price\", or any of \"regular_price\", \"sales\", \"sale\" and \"scheduled\".");

    edit->named_price = values[PRICE] != NULL;
    edit->has_regular = values[PRICE] || values[REGULAR_PRICE];
    if (edit->has_regular)
        body_amount(values[edit->named_price ? PRICE : REGULAR_PRICE], &edit->regular, faults, where);
    body_plan(&(struct plan_members){values[SALES], values[SALE], values[SCHEDULED], values[KEEP]}, edit,
              request_texts(request), faults, where);
    if (values[CURRENCY])
        read_currency(values[CURRENCY], edit, faults, where);
}
