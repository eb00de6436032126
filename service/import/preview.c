#include "import/preview.h"

#include "base/clock.h"
#include "base/text.h"
#include "price/json.h"

#include <math.h>
#include <string.h>

/* In percent. The range from 0 to 0 is for changes that move no amount. */
static const int range_bounds[MOVE_RANGES - 1] = {-50, -20, -10, -5, 0, 0, 5, 10, 20, 50, 100};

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

static money lowest_amount(const struct price *price, const struct price_plan *plan) {
    money lowest = price->regular;
    for (size_t i = 0; i < plan->sales.count; i++)
        lowest = MIN(lowest, plan->sales.items[i].price);
    return lowest;
}

/* The largest move among the price now, the lowest price, and the regular price now and at each later start.
 */
static void measure(struct move *move, int64_t now) {
    const struct price *before = &move->before;
    const struct price *after = &move->after;
    move->ratio = NAN;
    move->size = before->currency && before->currency != after->currency ? INFINITY : 0;
    if (!before->currency || before->currency != after->currency)
        return;
    struct price_plan plans[2];
    price_plan_parse(before->plan, &plans[0]);
    price_plan_parse(after->plan, &plans[1]);
    keep_larger(move, price_quote(before, now).amount, price_quote(after, now).amount);
    keep_larger(move, before->regular, after->regular);
    keep_larger(move, lowest_amount(before, &plans[0]), lowest_amount(after, &plans[1]));
    for (const struct price_plan *plan = plans; plan < plans + 2; plan++) {
        for (size_t i = 0; i < plan->schedule.count; i++) {
            int64_t at = plan->schedule.items[i].starts_at;
            keep_larger(move, schedule_regular_at(&plans[0].schedule, before->regular, at),
                        schedule_regular_at(&plans[1].schedule, after->regular, at));
        }
    }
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

/* A move on a bound is in the range nearer to zero. Rounding keeps 110 / 100 on its bound. */
static size_t range_of(double ratio) {
    double percent = round((ratio - 1) * 1e12) / 1e10;
    size_t range = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(range_bounds); i++)
        range += percent > range_bounds[i] || (percent < 0 && percent == range_bounds[i]);
    return range + (percent == 0);
}

void preview_add(struct preview *preview, struct move move) {
    measure(&move, preview->now);
    if (!isnan(move.ratio))
        preview->in_range[range_of(move.ratio)]++;
    if ((size_t)g_sequence_get_length(preview->moves) == preview->limit) {
        GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(preview->moves));
        if (preview->limit == 0 || larger_first(&move, g_sequence_get(last), NULL) > 0)
            return;
        g_sequence_remove(last);
    }
    move.id = g_strdup(move.id);
    move.before.plan = g_strndup(move.before.plan, price_plan_length(&move.before));
    move.after.plan = g_strndup(move.after.plan, price_plan_length(&move.after));
    move.before.updated_at = move.after.updated_at = 0; /* the comparison does not learn it */
    move.after.version = 0;
    g_sequence_insert_sorted(preview->moves, g_memdup2(&move, sizeof move), larger_first, NULL);
}

static void append_price(GString *out, struct key key, const struct price *price, int64_t now) {
    if (!price->currency) {
        TEXT_APPEND(out, "null");
        return;
    }
    struct quote quote = price_quote(price, now);
    price_append_json(g_string_append_c(out, '{'), key, price, &quote);
    price_append_plan_json(g_string_append_c(out, ','), price, now);
    g_string_append_c(out, '}');
}

cJSON *preview_to_json(const struct preview *preview, const char *list) {
    cJSON *array = cJSON_CreateArray();
    for (GSequenceIter *at = g_sequence_get_begin_iter(preview->moves); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        const struct move *move = g_sequence_get(at);
        char storage[KEY_SIZE];
        struct key key = key_make(storage, list, move->id);
        g_autoptr(GString) text = g_string_new("{");
        key_append_json(text, key);
        if (move->line)
            g_string_append_printf(text, ",\"line\":%u", move->line);
        append_price(g_string_append(text, ",\"old\":"), key, &move->before, preview->now);
        append_price(g_string_append(text, ",\"new\":"), key, &move->after, preview->now);
        cJSON_AddItemToArray(array, cJSON_CreateRaw(g_string_append_c(text, '}')->str));
    }
    return array;
}

static cJSON *bound_to_json(size_t index) {
    return index < G_N_ELEMENTS(range_bounds) ? cJSON_CreateNumber(range_bounds[index]) : cJSON_CreateNull();
}

cJSON *preview_ranges_to_json(const struct preview *preview) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < MOVE_RANGES; i++) {
        cJSON *range = cJSON_CreateObject();
        cJSON_AddItemToObject(range, "from_percent", i ? bound_to_json(i - 1) : cJSON_CreateNull());
        cJSON_AddItemToObject(range, "to_percent", bound_to_json(i));
        cJSON_AddNumberToObject(range, "products", (double)preview->in_range[i]);
        cJSON_AddItemToArray(array, range);
    }
    return array;
}

char *preview_describe(const struct price *price) {
    if (!price->currency)
        return g_strdup("-");
    GString *out = g_string_new(NULL);
    money_append(out, price->regular, price->currency->decimals);
    g_string_append_printf(out, " %s", price->currency->code);
    struct price_plan plan;
    price_plan_parse(price->plan, &plan);
    for (const struct sale *sale = plan.sales.items; sale < plan.sales.items + plan.sales.count; sale++) {
        g_string_append(out, sale == plan.sales.items ? ", sale " : ", ");
        money_append(out, sale->price, price->currency->decimals);
        if (*sale->name)
            g_string_append_printf(out, " (%s)", sale->name);
        if (sale->starts_at != SALE_NO_START)
            text_append_time(g_string_append(out, " from "), sale->starts_at);
        if (sale->ends_at != SALE_NO_END)
            text_append_time(g_string_append(out, " until "), sale->ends_at);
    }
    for (size_t i = 0; i < plan.schedule.count; i++) {
        money_append(g_string_append(out, ", regular "), plan.schedule.items[i].regular,
                     price->currency->decimals);
        text_append_time(g_string_append(out, " from "), plan.schedule.items[i].starts_at);
    }
    return g_string_free(out, FALSE);
}
