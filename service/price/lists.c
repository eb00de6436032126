#include "price/lists.h"

#include "base/settings.h"
#include "base/text.h"

#include <string.h>

static bool add_list(struct price_lists *lists, const char *name, const char *code, GError **error) {
    if (!text_is_name(name, LIST_NAME_MAX))
        return settings_refuse(error,
                               "PRICED_LISTS: \"%s\" is not 1 to 32 letters, digits, dots, dashes or "
                               "underscores",
                               name);
    if (price_lists_find(lists, name))
        return settings_refuse(error, "PRICED_LISTS: there already is a list \"%s\"", name);
    struct price_list *list = &lists->items[lists->count++];
    g_strlcpy(list->name, name, sizeof list->name);
    list->currency = currency_find(code, strlen(code));
    bool is_default = list == lists->items;
    return list->currency || (is_default && !*code) ||
           settings_refuse(error, "%s: list \"%s\" needs an ISO 4217 currency such as EUR, not \"%s\"",
                           is_default ? "PRICED_CURRENCY" : "PRICED_LISTS", name, code);
}

struct price_lists *price_lists_parse(const char *default_currency, const char *others, GError **error) {
    g_auto(GStrv) pairs = g_strsplit(others, ",", -1);
    g_autofree struct price_lists *lists =
        g_malloc0(sizeof *lists + (g_strv_length(pairs) + 1) * sizeof(struct price_list));
    if (!add_list(lists, "default", default_currency, error))
        return NULL;
    for (char **pair = pairs; *pair; pair++) {
        char *code = strchrnul(*pair, ':');
        if (*code)
            *code++ = '\0';
        if (!add_list(lists, g_strstrip(*pair), g_strstrip(code), error))
            return NULL;
    }
    return g_steal_pointer(&lists);
}

const struct price_list *price_lists_find(const struct price_lists *lists, const char *name) {
    for (size_t i = 0; i < lists->count; i++)
        if (strcmp(lists->items[i].name, name) == 0)
            return &lists->items[i];
    return NULL;
}

char *price_lists_describe(const struct price_lists *lists) {
    GString *text = g_string_new(NULL);
    for (const struct price_list *list = lists->items; list < lists->items + lists->count; list++)
        if (list->currency)
            g_string_append_printf(text, "%s%s:%s", text->len ? "," : "", list->name, list->currency->code);
    return g_string_free(text, FALSE);
}

char *price_lists_differ(const struct price_lists *lists, const char *description) {
    g_auto(GStrv) words = g_strsplit_set(description, ":,", -1);
    for (char **pair = words; pair[0] && pair[1]; pair += 2) {
        const struct price_list *own = price_lists_find(lists, pair[0]);
        if (own && own->currency && strcmp(own->currency->code, pair[1]) != 0)
            return g_strdup_printf("the list %s is in %s here, but in %s", own->name, own->currency->code,
                                   pair[1]);
    }
    return NULL;
}
