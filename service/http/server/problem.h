/* Every error, declared once, and its RFC 9457 form. */
#pragma once

#include "http/server/request.h"

/* id, status, code, title */
// clang-format off
#define PROBLEMS(X) \
    X(BAD_REQUEST, 400, "bad_request", "The request is not well formed") \
    X(MALFORMED_JSON, 400, "malformed_json", "The body is not JSON") \
    X(BAD_PARAMETER, 400, "bad_parameter", "A query parameter is wrong") \
    X(BAD_PRODUCT_ID, 400, "bad_product_id", "The product id is not valid") \
    X(UNKNOWN_LIST, 400, "unknown_list", "There is no such price list") \
    X(UNAUTHORIZED, 401, "unauthorized", "A token is needed") \
    X(FORBIDDEN, 403, "forbidden", "This is not allowed") \
    X(NO_PRICE, 404, "price_not_found", "The product has no price") \
    X(NO_BATCH, 404, "batch_not_found", "There is no such batch") \
    X(NO_SALE, 404, "sale_not_found", "There is no such sale") \
    X(NO_LIST, 404, "list_not_found", "There is no such price list") \
    X(NO_ROUTE, 404, "route_not_found", "There is no such route") \
    X(METHOD_NOT_ALLOWED, 405, "method_not_allowed", "The route does not take this method") \
    X(SALE_RUNNING, 409, "sale_running", "A sale is running") \
    X(SALES_IN_OLD_CURRENCY, 409, "sales_in_old_currency", "The sales are in another currency") \
    X(UPGRADE_UNFINISHED, 409, "upgrade_unfinished", "An instance of an earlier release is running") \
    X(LIST_NOT_EMPTY, 409, "list_not_empty", "The list has prices") \
    X(LIST_IN_USE, 409, "list_in_use", "The list is needed as it is") \
    X(CURSOR_GONE, 410, "cursor_gone", "The cursor's past is gone") \
    X(HISTORY_PRUNED, 410, "history_pruned", "The history of that time is gone") \
    X(BATCH_PRUNED, 410, "batch_pruned", "The batch's history is no longer whole") \
    X(PRECONDITION_FAILED, 412, "precondition_failed", "The price is not as expected") \
    X(TOO_LARGE, 413, "too_large", "The request is too large") \
    X(UNSUPPORTED_ENCODING, 415, "unsupported_encoding", "The body is compressed") \
    X(INVALID_FIELD, 422, "invalid_field", "A field is unknown, repeated, missing or of the wrong type") \
    X(INVALID_AMOUNT, 422, "invalid_amount", "An amount is not valid") \
    X(TOO_MANY_DECIMALS, 422, "too_many_decimals", "An amount has more decimals than its currency") \
    X(UNKNOWN_CURRENCY, 422, "unknown_currency", "The currency is not in ISO 4217") \
    X(CURRENCY_REQUIRED, 422, "currency_required", "A new price needs a currency") \
    X(WRONG_CURRENCY, 422, "wrong_currency", "The currency is not the list's") \
    X(INVALID_FALLBACK, 422, "invalid_fallback", "The list cannot have this fallback") \
    X(INVALID_SALE, 422, "invalid_sale", "A sale is not valid") \
    X(INVALID_SCHEDULE, 422, "invalid_schedule", "A scheduled price is not valid") \
    X(MOVE_TOO_LARGE, 422, "price_move_too_large", "A price would move too far") \
    X(BAD_FILE, 422, "bad_file", "The file cannot be imported") \
    X(IMPORT_GUARDED, 422, "import_guarded", "A guard has stopped the import") \
    X(KEY_REUSED, 422, "idempotency_key_reused", "The idempotency key belongs to another request") \
    X(HEADERS_TOO_LARGE, 431, "headers_too_large", "The headers are too large") \
    X(UNAVAILABLE, 503, "store_unavailable", "A store is out of reach") \
    X(BUSY, 503, "product_busy", "The product is locked") \
    X(OVERLOADED, 503, "overloaded", "There is too much to do") \
    X(NOT_READY, 503, "not_ready", "This instance cannot serve reads") \
    X(REVERT_INCOMPLETE, 504, "revert_incomplete", "The batch is partly reverted") \
    X(IMPORT_INCOMPLETE, 504, "import_incomplete", "The file is partly imported") \
    X(OUTCOME_UNKNOWN, 504, "outcome_unknown", "The write may stand")
// clang-format on

enum problem {
#define X(id, status, code, title) PROBLEM_##id,
    PROBLEMS(X)
#undef X
};

/* Answers the request and returns false. The detail says what to change, and may hold any bytes. */
G_GNUC_PRINTF(3, 4)
bool problem_reply(struct request *request, enum problem problem, const char *format, ...);

/* The same with a detail in valid UTF-8, and further JSON `members` or NULL. */
void problem_reply_with(struct request *request, enum problem problem, const char *detail,
                        const char *members);

/* What is wrong with the items of a body. Start from all zeros. */
struct faults {
    size_t count;
    enum problem first;
    char *first_detail;
    GString *items;
};

/* Records a fault in `field` (NULL for the whole) of the value at the JSON pointer `parent`. */
G_GNUC_PRINTF(5, 6)
void faults_add(struct faults *faults, enum problem problem, const char *parent, const char *field,
                const char *format, ...);

/* If there are any: answers with the first one's status, frees them, and returns true. */
bool faults_reply(struct faults *faults, struct request *request);
