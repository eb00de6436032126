// What the tests of `priced import` share.
#pragma once

#include "support/stack.h"

struct desk {
    struct stack stack;
    struct instance *a;
    const char *const *environment;
};

static inline struct desk desk_of(struct stack stack) {
    return (struct desk){stack, stack.a,
                         list_join(instance_client(stack.a), LIST(fmt("XDG_STATE_HOME=%s", temp_folder())))};
}

static inline struct desk desk_start(void) {
    return desk_of(stack_start(1, LIST("PRICED_LISTS=de:EUR,kw:KWD")));
}

static inline struct outcome expect_exit(struct outcome outcome, int status) {
    if (outcome.status != status)
        test_fail("exit code %d, not %d:\n%s%s", outcome.status, status, outcome.out, outcome.err);
    return outcome;
}

static inline struct outcome run(struct desk desk, int status, const char *const *arguments) {
    return expect_exit(priced_run(arguments, desk.environment, NULL), status);
}

static inline struct outcome import(struct desk desk, int status, const char *csv, const char *const *flags) {
    return run(desk, status, list_join(LIST("import", temp_file("prices.csv", csv)), flags));
}

// "id price currency sales" for each product, separated by bars.
static inline const char *stored(struct desk desk) {
    return g_strdelimit((char *)db_query(desk.stack.db,
                                         "SELECT TRIM(CONCAT_WS(' ', product_id, price, currency, sales)) "
                                         "FROM price_states WHERE price IS NOT NULL ORDER BY product_id"),
                        "\n", '|');
}

static inline int64_t count_prices(struct desk desk) {
    return db_number(desk.stack.db, "SELECT COUNT(*) FROM prices");
}

static inline int64_t count_changes(struct desk desk) {
    return db_number(desk.stack.db, "SELECT COUNT(*) FROM price_changes WHERE product_id <> ''");
}

static inline const char *batch_of(struct outcome outcome) {
    expect_contains(outcome.out, "priced revert ");
    const char *name = strstr(outcome.out, "priced revert ") + strlen("priced revert ");
    return fmt("%.*s", (int)strcspn(name, "\n"), name);
}

static inline const char *catalogue(int products, const char *price) {
    g_autoptr(GString) csv = g_string_new("sku,price,currency\n");
    for (int i = 0; i < products; i++)
        g_string_append_printf(csv, "p%05d,%s,EUR\n", i, price);
    return fmt("%s", csv->str);
}

// Starts an import that reaches the service through a proxy.
static inline struct process *import_through(struct desk desk, struct proxy *proxy, const char *csv,
                                             const char *const *flags) {
    const char *url = fmt("--url=http://127.0.0.1:%d", proxy_port(proxy));
    return process_start(list_join(LIST(priced_binary(), "import", "-", url), flags), desk.environment, csv);
}
