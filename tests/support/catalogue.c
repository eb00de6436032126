#include "support/catalogue.h"

struct reply *catalogue_patch(const struct instance *instance, const char *query, const char *items) {
    return api(instance, "PATCH", fmt("/prices%s", query), .body = json_fmt("{'prices':[%s]}", items));
}

void catalogue_edit(const struct instance *instance, const char *query, int count, const char *members) {
    for (int first = 0; first < count; first += 1000) {
        size_t mark = scope_mark();
        GString *items = g_string_new(NULL);
        for (int i = first; i < MIN(first + 1000, count); i++)
            g_string_append_printf(items, "%s{'product_id':'p%d',%s}", i > first ? "," : "", i, members);
        expect_status(catalogue_patch(instance, query, scope_own(g_string_free(items, FALSE), g_free)), 200);
        scope_release(mark);
    }
}

void catalogue_fill(const struct instance *instance, const char *query, int count, const char *price) {
    catalogue_edit(instance, query, count, fmt("'price':'%s'", price));
}
