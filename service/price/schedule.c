#include "price/schedule.h"

#include "base/text.h"

#include <stdlib.h>

static int compare_starts(const void *left, const void *right) {
    int64_t a = ((const struct scheduled_price *)left)->starts_at;
    int64_t b = ((const struct scheduled_price *)right)->starts_at;
    return (a > b) - (a < b);
}

bool schedule_arrange(struct schedule *schedule) {
    qsort(schedule->items, schedule->count, sizeof *schedule->items, compare_starts);
    for (size_t i = 1; i < schedule->count; i++)
        if (schedule->items[i].starts_at == schedule->items[i - 1].starts_at)
            return false;
    return true;
}

const struct scheduled_price *schedule_find(const struct schedule *schedule, int64_t starts_at) {
    for (size_t i = 0; i < schedule->count; i++)
        if (schedule->items[i].starts_at == starts_at)
            return &schedule->items[i];
    return NULL;
}

money schedule_regular_at(const struct schedule *schedule, money regular, int64_t at) {
    for (size_t i = 0; i < schedule->count && schedule->items[i].starts_at <= at; i++)
        regular = schedule->items[i].regular;
    return regular;
}

void schedule_append(GString *out, const struct schedule *schedule) {
    for (size_t i = 0; i < schedule->count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        money_append(out, schedule->items[i].regular, MONEY_DECIMALS);
        text_append_number(g_string_append_c(out, '/'), (uint64_t)schedule->items[i].starts_at);
    }
}

static bool take_price(const char **text, struct scheduled_price *price) {
    return money_take(text, &price->regular) && text_skip(text, '/') &&
           text_take_time(text, &price->starts_at);
}

bool schedule_take(const char **text, struct schedule *schedule) {
    for (schedule->count = 0; g_ascii_isdigit(**text); text_skip(text, ',')) {
        if (schedule->count == SCHEDULED_MAX || !take_price(text, &schedule->items[schedule->count++])) {
            schedule->count = 0;
            return false;
        }
    }
    return true;
}

void schedule_append_json(GString *out, const struct schedule *schedule, unsigned decimals) {
    TEXT_APPEND(out, "\"scheduled\":[");
    for (size_t i = 0; i < schedule->count; i++) {
        g_string_append(out, i == 0 ? "{\"regular_price\":" : ",{\"regular_price\":");
        money_append_json(out, schedule->items[i].regular, decimals);
        TEXT_APPEND(out, ",\"starts_at\":\"");
        text_append_time(out, schedule->items[i].starts_at);
        TEXT_APPEND(out, "\"}");
    }
    g_string_append_c(out, ']');
}
