#include "price/lists.h"

#include "base/settings.h"
#include "base/text.h"

static void clear(void *lists) {
    g_hash_table_unref(((struct price_lists *)lists)->by_name);
}

struct price_lists *price_lists_new(const GArray *items) {
    struct price_lists *lists =
        snapshot_new(sizeof *lists + (items->len + 1) * sizeof(struct price_list), clear);
    lists->items[lists->count++] = (struct price_list){.name = DEFAULT_LIST};
    for (unsigned i = 0; i < items->len; i++) {
        const struct price_list *item = &g_array_index(items, struct price_list, i);
        lists->items[price_list_is_default(item) ? 0 : lists->count++] = *item;
    }
    lists->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct price_list *list = lists->items; list < lists->items + lists->count; list++)
        g_hash_table_insert(lists->by_name, list->name, list);
    for (struct price_list *list = lists->items; list < lists->items + lists->count; list++)
        list->fallback = price_lists_find(lists, list->fallback_name);
    return lists;
}

static bool add_list(GArray *items, const char *name, const char *code, GError **error) {
    if (!text_is_name(name, LIST_NAME_MAX))
        return settings_refuse(error,
                               "PRICED_LISTS: \"%s\" is not 1 to 32 letters, digits, dots, dashes or "
                               "underscores",
                               name);
    for (unsigned i = 0; i < items->len; i++)
        if (strcmp(g_array_index(items, struct price_list, i).name, name) == 0)
            return settings_refuse(error, "PRICED_LISTS: there already is a list \"%s\"", name);
    struct price_list list = {.currency = currency_find(code, strlen(code))};
    g_strlcpy(list.name, name, sizeof list.name);
    g_array_append_val(items, list);
    bool is_default = price_list_is_default(&list);
    return list.currency || (is_default && !*code) ||
           settings_refuse(error, "%s: list \"%s\" needs an ISO 4217 currency such as EUR, not \"%s\"",
                           is_default ? "PRICED_CURRENCY" : "PRICED_LISTS", name, code);
}

struct price_lists *price_lists_parse(const char *default_currency, const char *others, GError **error) {
    g_auto(GStrv) pairs = g_strsplit(others, ",", -1);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct price_list));
    if (!add_list(items, DEFAULT_LIST, default_currency, error))
        return NULL;
    for (char **pair = pairs; *pair; pair++) {
        char *code = strchrnul(*pair, ':');
        if (*code)
            *code++ = '\0';
        if (!add_list(items, g_strstrip(*pair), g_strstrip(code), error))
            return NULL;
    }
    return price_lists_new(items);
}

const struct price_list *price_lists_find(const struct price_lists *lists, const char *name) {
    return g_hash_table_lookup(lists->by_name, name);
}

const struct price_list *price_lists_find_for(const struct price_lists *lists, struct key key) {
    char name[LIST_NAME_MAX + 1];
    *(char *)mempcpy(name, key.text, key.list_length) = '\0';
    return price_lists_find(lists, name);
}

enum fallback_fault price_list_check_fallback(const struct price_list *list) {
    const struct price_list *next = list->fallback;
    if (!next)
        return *list->fallback_name ? FALLBACK_UNKNOWN : FALLBACK_OK;
    if (!list->currency || next->currency != list->currency)
        return FALLBACK_OTHER_CURRENCY;
    if (next->is_private && !list->is_private)
        return FALLBACK_PRIVATE;
    for (int depth = 0; next && depth < FALLBACKS_MAX; depth++)
        next = next->fallback;
    return next ? FALLBACK_TOO_DEEP : FALLBACK_OK;
}

static void append_text(GString *out, const char *field, const char *text) {
    g_string_append_printf(out, *text ? ",\"%s\":\"%s\"" : ",\"%s\":null%s", field, text);
}

/* `number` is in ten-thousandths, and is written without trailing zeros. */
static void append_number(GString *out, const char *field, money number) {
    g_string_append_printf(out, ",\"%s\":", field);
    unsigned decimals = MONEY_DECIMALS;
    for (money rest = number; decimals > 0 && rest % 10 == 0; rest /= 10)
        decimals--;
    if (number)
        money_append(out, number, decimals);
    else
        TEXT_APPEND(out, "null");
}

void price_list_append_json(GString *out, const struct price_list *list) {
    g_string_append_printf(out, "{\"name\":\"%s\"", list->name);
    append_text(out, "currency", list->currency ? list->currency->code : "");
    g_string_append(out, list->is_private ? ",\"private\":true" : ",\"private\":false");
    append_text(out, "fallback", list->fallback_name);
    append_number(out, "max_move", list->max_move);
    append_number(out, "prior_price_days", (money)list->prior_price_days * MONEY_ONE);
    append_number(out, "cache_seconds", (money)list->cache_seconds * MONEY_ONE);
    g_string_append_c(out, '}');
}
