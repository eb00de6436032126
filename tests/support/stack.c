#include "support/stack.h"

#include <stdlib.h>

struct stack stack_start_on(struct db *db, struct cache *cache, int instances, const char *const *options) {
    struct instance *started[3] = {0};
    expect(instances <= (int)G_N_ELEMENTS(started));
    for (int i = 0; i < instances; i++)
        started[i] = instance_start(db, cache, options);
    return (struct stack){db, cache, started[0], started[1], started[2]};
}

struct stack stack_start(int instances, const char *const *options) {
    struct db *db = db_shared();
    return stack_start_on(db, cache_start(NULL), instances, options);
}

static struct instance *outside_instance(const char *url) {
    struct instance *instance = scope_alloc(sizeof *instance);
    instance->url = url;
    instance->token = getenv("PRICED_TEST_TOKEN");
    return instance;
}

static struct stack outside_stack(const char *list) {
    char **urls = scope_own(g_strsplit(list, ",", 2), (GDestroyNotify)g_strfreev);
    expect(urls[0] != NULL);
    return (struct stack){.a = outside_instance(urls[0]), .b = outside_instance(urls[urls[1] ? 1 : 0])};
}

static struct stack shared;

// Kept things are released without checks, and these instances have served the most kinds of request.
static void stop_shared(void) {
    instance_stop(shared.b);
    instance_stop(shared.a);
}

struct stack stack_any(void) {
    const char *urls = getenv("PRICED_TEST_URL");
    if (urls)
        return outside_stack(urls);
    if (!shared.a) {
        size_t mark = scope_mark();
        shared = stack_start(2, NULL);
        scope_keep(mark);
        test_after_all(stop_shared);
    }
    return shared;
}

const char *unique_id(void) {
    return fmt("test-%08x%08x", g_random_int(), g_random_int());
}

void stack_must_be_own(void) {
    if (getenv("PRICED_TEST_URL"))
        test_skip("it needs servers of its own");
}
