// Reads a file as `priced import` would with some flags, and describes the result.
#pragma once

#include "base/text.h"
#include "import/input.h"
#include "support/test.h"

struct result {
    struct import_report report; // first, so that add_finding() can reach the rest
    const char *findings;        // a line for each
    const char
        *products; // "id price sale/start/end/name then price/start" for each, between bars; or "refused"
    uint64_t without_id, bad;
    bool lost_ids;
    unsigned left_out;
};

static inline void add_finding(struct import_report *report, G_GNUC_UNUSED enum finding finding,
                               unsigned line, const char *message) {
    struct result *result = (struct result *)report;
    result->findings = fmt("%sline %u: %s\n", result->findings, line, message);
}

// Each flag is "name" or "name=value".
static inline void set_flag(struct import_options *options, const char *flag) {
    const char *value = strchrnul(flag, '=');
    const struct import_option *option = import_option_table;
    while (strcmp(option->name, fmt("%.*s", (int)(value - flag), flag)) != 0)
        option++;
    void *field = G_STRUCT_MEMBER_P(options, option->offset);
    if (option->type == G_OPTION_ARG_NONE) {
        *(gboolean *)field = TRUE;
    } else if (option->type == G_OPTION_ARG_FILENAME) {
        *(const char **)field = value + 1;
    } else {
        const char ***list = field;
        if (!*list)
            *list = scope_alloc(8 * sizeof(char *));
        (*list)[g_strv_length((char **)*list)] = value + 1;
    }
}

static inline void append_bound(GString *out, int64_t time) {
    g_string_append_c(out, '/');
    if (time != SALE_NO_START && time != SALE_NO_END) {
        text_append_time(out, time);
        g_string_truncate(out, out->len - strlen(":00.000Z"));
    }
}

static inline const char *describe_products(struct input *input) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t row = 0; row < input->rows->len;) {
        struct product product;
        input_take_product(input, &row, &product);
        g_string_append_printf(out, "%s%s", out->len ? "|" : "", product.id);
        if (product.has_regular)
            money_append(g_string_append_c(out, ' '), product.regular, 2);
        for (size_t i = 0; i < product.sales.count; i++) {
            money_append(g_string_append_c(out, ' '), product.sales.items[i].price, 2);
            append_bound(out, product.sales.items[i].starts_at);
            append_bound(out, product.sales.items[i].ends_at);
            if (*product.sales.items[i].name)
                g_string_append_printf(out, "/%s", product.sales.items[i].name);
        }
        for (size_t i = 0; i < product.schedule.count; i++) {
            money_append(g_string_append(out, " then "), product.schedule.items[i].regular, 2);
            append_bound(out, product.schedule.items[i].starts_at);
        }
        if (product.has_version)
            g_string_append_printf(out, " v%" G_GUINT64_FORMAT, product.version);
    }
    return fmt("%s", out->str);
}

// Into the list `de`, which is in euros.
static inline struct result read_file(const char *text, const char *const *flags) {
    struct result result = {.report.add = add_finding, .findings = "", .products = "refused"};
    struct import_options options = IMPORT_DEFAULTS;
    for (; flags && *flags; flags++)
        set_flag(&options, *flags);
    if (import_options_parse(&options, &result.report) &&
        import_options_set_list(&options, &(struct price_list){"de", .currency = currency_find("EUR", 3)},
                                &result.report)) {
        FILE *file = fmemopen((char *)text, strlen(text), "r");
        struct input input;
        if (input_read(&input, &options, file, "the file", &result.report) && result.report.faults == 0)
            result.products = describe_products(&input);
        result.without_id = input.without_id;
        result.bad = input.bad;
        result.lost_ids = input.lost_ids;
        result.left_out = input.left_out ? g_hash_table_size(input.left_out) : 0;
        input_clear(&input);
        fclose(file);
    }
    import_options_clear(&options);
    return result;
}

static inline void reads(const char *file, const char *const *flags, const char *products) {
    struct result result = read_file(file, flags);
    if (strcmp(result.products, products) != 0)
        test_fail("%.2000s\ngave %s\nnot  %s\n%s", file, result.products, products, result.findings);
}

static inline void stops(const char *file, const char *const *flags, const char *message) {
    reads(file, flags, "refused");
    expect_contains(read_file(file, flags).findings, message);
}

#define UTC LIST("timezone=UTC")
#define SKIP LIST("skip-bad-rows")
