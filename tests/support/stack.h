// The usual set-up of an integration test, and the one header that such a test needs.
//
//     TEST(a_write_is_read_on_another_instance) {
//         struct stack s = stack_start(2, NULL);
//         price_set(s.a, "42", "10");
//         expect_price(price_get(s.b, "42"), "10.00");
//     }
#pragma once

#include "support/api.h"

struct stack {
    struct db *db;
    struct cache *cache;
    struct instance *a, *b, *c; // as many as were asked for
};

// A new database, a new Redis, and up to three ready instances with the options of instance_start().
struct stack stack_start(int instances, const char *const *options);
struct stack stack_start_on(struct db *db, struct cache *cache, int instances, const char *const *options);

// For tests that only speak HTTP, to `a` and `b`; the program's tests share it. It is a stack that is
// already running if PRICED_TEST_URL (one URL, or two with a comma) and PRICED_TEST_TOKEN name one, whose
// currency must be CNY. So such tests take their product ids from unique_id().
struct stack stack_any(void);
const char *unique_id(void);
// Skips the test when PRICED_TEST_URL is set. Starting a server calls it.
void stack_must_be_own(void);
