// Changing price lists, and prices in a named list. Bodies are written with single quotes.
#pragma once

#include "support/stack.h"

// An option for the usual tokens and an admin's, which is named "boss".
#define ADMIN_TOKEN "admin-secret-for-tests"
#define WITH_ADMIN \
    "PRICED_TOKENS=tester:write:" WRITE_TOKEN ",viewer:read:" READ_TOKEN ",boss:admin:" ADMIN_TOKEN

#define list_put(instance, name, fields) \
    api(instance, "PUT", fmt("/lists/%s", name), .body = json_fmt("{%s}", fields), .token = ADMIN_TOKEN)
#define list_put_begin(instance, name, fields) \
    api_begin(instance, "PUT", fmt("/lists/%s", name), .body = json_fmt("{%s}", fields), .token = ADMIN_TOKEN)
#define list_set(instance, name, fields) expect_success(list_put(instance, name, fields))
#define list_delete(instance, name) api(instance, "DELETE", fmt("/lists/%s", name), .token = ADMIN_TOKEN)

#define price_path_in(list, id) fmt("%s?list=%s", price_path(id), list)
#define price_get_in(instance, list, id) api(instance, "GET", price_path_in(list, id), .token = NO_TOKEN)
#define price_put_in(instance, list, id, price) \
    api(instance, "PUT", price_path_in(list, id), .body = price_body(price))
#define price_set_in(instance, list, id, price) expect_success(price_put_in(instance, list, id, price))
