// The workers' ready-made responses stay within the memory budget.
#include "support/stack.h"
#include "support/usage.h"

enum { WORKERS = 12, PRODUCTS = 10000, LOOKUP = 250, BUDGET_MB = 16 };

// A JSON array of LOOKUP long ids, each between two texts.
static const char *array_from(int first, const char *before, const char *after) {
    GString *array = g_string_new(NULL);
    for (int i = first; i < first + LOOKUP; i++)
        g_string_append_printf(array, "%s%s'%0120d'%s", i > first ? "," : "[", before, i, after);
    return scope_own(g_string_free(g_string_append_c(array, ']'), FALSE), g_free);
}

static void look_up_all(struct instance *instance, int times_each) {
    for (int first = 0; first < PRODUCTS; first += LOOKUP) {
        size_t mark = scope_mark();
        const char *body = json_fmt("{'ids':%s}", array_from(first, "", ""));
        for (int i = 0; i < times_each; i++) {
            struct reply *reply = api(instance, "POST", "/prices/lookup", .body = body);
            expect_field(reply, "/prices/249/product_id", fmt("%0120d", first + 249));
        }
        scope_release(mark);
    }
}

TEST(many_workers_do_not_multiply_the_memory) {
    struct instance *a =
        stack_start(1, LIST(fmt("PRICED_THREADS=%d", WORKERS), fmt("PRICED_MEMORY_CACHE_MB=%d", BUDGET_MB)))
            .a;
    for (int first = 0; first < PRODUCTS; first += LOOKUP)
        expect_success(
            api(a, "PATCH", "/prices",
                .body = json_fmt("{'prices':%s}", array_from(first, "{'price':1,'product_id':", "}"))));
    look_up_all(a, 1);
    int64_t before_kb = usage_resident_kb(a->process);
    look_up_all(a, 2 * WORKERS); // connections go to the workers in turn
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    (void)before_kb; // a sanitizer holds on to freed memory
#else
    assert_in_range(usage_resident_kb(a->process), 0, before_kb + BUDGET_MB * 1024L);
#endif
}
