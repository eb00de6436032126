#include "import/preview.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void move_free(void *data) {
    g_autofree struct move *move = data;
    g_free((char *)move->id);
    g_free((char *)move->before.plan);
    g_free((char *)move->after.plan);
}

struct preview *preview_new(size_t limit) {
    struct preview *preview = g_new(struct preview, 1);
    *preview = (struct preview){.limit = limit, .now = clock_wall_ms(), .moves = g_sequence_new(move_free)};
    return preview;
}

void preview_free(struct preview *preview) {
    g_sequence_free(preview->moves);
    g_free(preview);
}

/* Halving is as large a move as doubling. */
static void keep_larger(struct move *move, money before, money after) {
    double ratio = before == after ? 1 : (double)after / (double)before;
    double size = MAX(ratio, 1 / ratio);
    if (size > move->size) {
        move->size = size;
        move->ratio = ratio;
    }
}

static money lowest_amount(const struct price *price) {
    struct sales sales;
    sales_parse(price->plan, &sales);
    money lowest = price->regular;
    for (size_t i = 0; i < sales.count; i++)
        lowest = MIN(lowest, sales.items[i].price);
    return lowest;
}

/* The largest move among the price now, the regular price and the lowest price. */
static void measure(struct move *move, int64_t now) {
    const struct price *before = &move->before;
    const struct price *after = &move->after;
    move->ratio = NAN;
    move->size = before->currency && before->currency != after->currency ? INFINITY : 0;
    if (!before->currency || before->currency != after->currency)
        return;
    keep_larger(move, price_quote(before, now).amount, price_quote(after, now).amount);
    keep_larger(move, before->regular, after->regular);
    keep_larger(move, lowest_amount(before), lowest_amount(after));
}

static int larger_first(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    const struct move *a = left;
    const struct move *b = right;
    int worse = guard_compare(&a->judged, &b->judged);
    if (worse)
        return worse;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return strcmp(a->id, b->id);
}

void preview_add(struct preview *preview, struct move move) {
    measure(&move, preview->now);
    if ((size_t)g_sequence_get_length(preview->moves) == preview->limit) {
        GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(preview->moves));
        if (preview->limit == 0 || larger_first(&move, g_sequence_get(last), NULL) > 0)
            return;
        g_sequence_remove(last);
    }
    move.id = g_strdup(move.id);
    move.before.plan = g_strdup(move.before.plan);
    move.after.plan = g_strdup(move.after.plan);
    g_sequence_insert_sorted(preview->moves, g_memdup2(&move, sizeof move), larger_first, NULL);
}

static void append_key(GString *out, const char *id, const char *list) {
    TEXT_APPEND(out, "{\"product_id\":");
    text_append_json(out, id);
    TEXT_APPEND(out, ",\"list\":");
    text_append_json(out, list);
}

/* As the API shows a price, but the comparison does not learn `updated_at`. */
static void append_price(GString *out, const char *id, const char *list, const struct price *price,
                         int64_t now) {
    if (!price->currency) {
        TEXT_APPEND(out, "null");
        return;
    }
    unsigned decimals = price->currency->decimals;
    struct quote quote = price_quote(price, now);
    struct sales sales;
    sales_parse(price->plan, &sales);
    append_key(out, id, list);
    money_append_json(g_string_append(out, ",\"price\":"), quote.amount, decimals);
    money_append_json(g_string_append(out, ",\"regular_price\":"), price->regular, decimals);
    sale_bound_append_json(g_string_append(out, ",\"sale_ends_at\":"), quote.sale_ends_at);
    g_string_append_printf(out, ",\"currency\":\"%s\",\"version\":%" PRIu64 ",", price->currency->code,
                           price->version);
    sales_append_json(out, &sales, decimals);
    g_string_append_c(out, '}');
}

cJSON *preview_to_json(const struct preview *preview, const char *list) {
    cJSON *array = cJSON_CreateArray();
    for (GSequenceIter *at = g_sequence_get_begin_iter(preview->moves); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        const struct move *move = g_sequence_get(at);
        struct price after = move->after;
        after.version = 0;
        g_autoptr(GString) text = g_string_new(NULL);
        append_key(text, move->id, list);
        if (move->line)
            g_string_append_printf(text, ",\"line\":%u", move->line);
        append_price(g_string_append(text, ",\"old\":"), move->id, list, &move->before, preview->now);
        append_price(g_string_append(text, ",\"new\":"), move->id, list, &after, preview->now);
        cJSON_AddItemToArray(array, cJSON_CreateRaw(g_string_append_c(text, '}')->str));
    }
    return array;
}

char *preview_describe(const struct price *price) {
    if (!price->currency)
        return g_strdup("-");
    GString *out = g_string_new(NULL);
    money_append(out, price->regular, price->currency->decimals);
    g_string_append_printf(out, " %s", price->currency->code);
    struct sales sales;
    sales_parse(price->plan, &sales);
    for (const struct sale *sale = sales.items; sale < sales.items + sales.count; sale++) {
        g_string_append(out, sale == sales.items ? ", sale " : ", ");
        money_append(out, sale->price, price->currency->decimals);
        if (sale->starts_at != SALE_NO_START)
            text_append_time(g_string_append(out, " from "), sale->starts_at);
        if (sale->ends_at != SALE_NO_END)
            text_append_time(g_string_append(out, " until "), sale->ends_at);
    }
    return g_string_free(out, FALSE);
}
