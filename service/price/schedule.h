/* A product's future regular prices. As text they are "109.0000/start,...", sorted. */
#pragma once

#include "price/money.h"

enum { SCHEDULED_MAX = 16 };

struct scheduled_price {
    money regular;
    int64_t starts_at; /* Unix milliseconds */
};

struct schedule {
    size_t count;
    struct scheduled_price items[SCHEDULED_MAX];
};

/* Sorts them. False if two start at the same instant. */
G_GNUC_WARN_UNUSED_RESULT bool schedule_arrange(struct schedule *schedule);

/* NULL if none starts at that instant. */
const struct scheduled_price *schedule_find(const struct schedule *schedule, int64_t starts_at);

/* The regular price at `at`, if it was `regular` before the first of them. */
money schedule_regular_at(const struct schedule *schedule, money regular, int64_t at);

void schedule_append(GString *out, const struct schedule *schedule);

/* Reads what schedule_append() wrote, and moves `*text` past it. False, with none, for other text. */
bool schedule_take(const char **text, struct schedule *schedule);

/* Appends `"scheduled":[...]`, as the API writes and reads it. */
void schedule_append_json(GString *out, const struct schedule *schedule, unsigned decimals);
