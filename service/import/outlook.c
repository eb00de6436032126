#include "import/outlook.h"

#include "base/text.h"

#include <inttypes.h>

enum { MOST_NAMED = 10 };

static void add_start(struct outlook *outlook, struct outlook_start start) {
    size_t i = 0;
    while (i < outlook->start_count && outlook->starts[i].at < start.at)
        i++;
    if (i < outlook->start_count && outlook->starts[i].at == start.at) {
        outlook->starts[i].prices += start.prices;
        outlook->starts[i].sales += start.sales;
    } else if (i < OUTLOOK_STARTS) {
        outlook->start_count = MIN(outlook->start_count + 1, OUTLOOK_STARTS);
        memmove(&outlook->starts[i + 1], &outlook->starts[i], (outlook->start_count - 1 - i) * sizeof start);
        outlook->starts[i] = start;
    }
}

static bool has_sale(const struct sales *sales, const struct sale *sale) {
    for (size_t i = 0; i < sales->count; i++)
        if (sale_equal(&sales->items[i], sale))
            return true;
    return false;
}

static void add_sale(struct outlook *outlook, const struct sale *sale, int64_t now) {
    outlook->sales_starting_now += sale->starts_at <= now;
    outlook->sales_starting_later += sale->starts_at > now;
    outlook->sales_without_end += sale->ends_at == SALE_NO_END;
    if (sale->starts_at > now)
        add_start(outlook, (struct outlook_start){sale->starts_at, .sales = 1});
}

static void add_schedule(struct outlook *outlook, const struct product *product,
                         const struct schedule *before, const struct schedule *after) {
    bool has_other = false;
    for (const struct scheduled_price *next = after->items; next < after->items + after->count; next++) {
        const struct scheduled_price *old = schedule_find(before, next->starts_at);
        has_other |= !schedule_find(&product->schedule, next->starts_at);
        if (!old || old->regular != next->regular) {
            outlook->scheduled++;
            add_start(outlook, (struct outlook_start){next->starts_at, .prices = 1});
        }
    }
    outlook->other_schedules += has_other && product->schedule.count > 0;
}

static void note_never_charged(struct import_report *report, const struct product *product,
                               const struct sale *sale, const struct currency *currency) {
    g_autoptr(GString) amount = g_string_new(NULL);
    money_append(amount, sale->price, currency->decimals);
    report_add(report, FINDING_NOTE, product->line,
               "the sale of \"%s\" at %s will never be charged, since it is not below the regular price",
               product->id, amount->str);
}

void outlook_add(struct outlook *outlook, const struct product *product, const struct edit *edit, int64_t now,
                 struct import_report *report) {
    for (size_t i = 0; i < product->sales.count; i++)
        outlook->sales_ended += product->sales.items[i].ends_at <= now;
    if (edit->outcome == EDIT_UNCHANGED || !price_has_plan(&edit->after))
        return;
    struct price_plan before;
    struct price_plan after;
    price_plan_parse(edit->before.plan, &before);
    price_plan_parse(edit->after.plan, &after);
    add_schedule(outlook, product, &before.schedule, &after.schedule);
    for (const struct sale *sale = after.sales.items; sale < after.sales.items + after.sales.count; sale++) {
        if (!has_sale(&before.sales, sale))
            add_sale(outlook, sale, now);
        if (sale_is_never_charged(sale, edit->after.regular, &after.schedule, now) &&
            outlook->sales_never_charged++ < MOST_NAMED)
            note_never_charged(report, product, sale, edit->after.currency);
    }
}

void outlook_report(const struct outlook *outlook, struct import_report *report) {
    if (outlook->sales_ended)
        report_note(report, "Sales that have already ended, and are not imported: %" PRIu64 ".",
                    outlook->sales_ended);
    if (outlook->other_schedules)
        report_note(report,
                    "Products that keep a price scheduled for a time that the file lacks: %" PRIu64 ".",
                    outlook->other_schedules);
}

void outlook_add_to_json(const struct outlook *outlook, cJSON *summary) {
    cJSON_AddNumberToObject(summary, "sales_starting_now", (double)outlook->sales_starting_now);
    cJSON_AddNumberToObject(summary, "sales_without_end", (double)outlook->sales_without_end);
    cJSON_AddNumberToObject(summary, "sales_never_charged", (double)outlook->sales_never_charged);
    cJSON_AddNumberToObject(summary, "scheduled", (double)outlook->scheduled);
    cJSON *starts = cJSON_AddArrayToObject(summary, "starts");
    for (size_t i = 0; i < outlook->start_count; i++) {
        g_autoptr(GString) time = g_string_new(NULL);
        text_append_time(time, outlook->starts[i].at);
        cJSON *start = cJSON_CreateObject();
        cJSON_AddStringToObject(start, "starts_at", time->str);
        cJSON_AddNumberToObject(start, "prices", (double)outlook->starts[i].prices);
        cJSON_AddNumberToObject(start, "sales", (double)outlook->starts[i].sales);
        cJSON_AddItemToArray(starts, start);
    }
}
