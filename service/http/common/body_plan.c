#include "http/common/body_plan.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

static void read_time(const cJSON *value, int64_t *time, enum problem problem, struct faults *faults,
                      const char *where) {
    if (value && !(cJSON_IsString(value) && text_parse_time(value->valuestring, time)))
        faults_add(faults, problem, where, value->string, "\"%s\" must be " TIME_ADVICE ".", value->string);
}

static void read_sale(const cJSON *object, struct sale *sale, struct faults *faults, const char *where) {
    enum { PRICE, STARTS_AT, ENDS_AT, NAME };
    static const char *const names[] = {"price", "starts_at", "ends_at", "name", NULL};
    const cJSON *values[G_N_ELEMENTS(names)];
    *sale = (struct sale){.starts_at = SALE_NO_START, .ends_at = SALE_NO_END};
    if (!body_members(object, names, values, faults, where))
        return;
    if (values[PRICE])
        body_amount(values[PRICE], &sale->price, faults, where);
    else
        faults_add(faults, PROBLEM_INVALID_SALE, where, "price", "A sale needs a \"price\".");
    read_time(values[STARTS_AT], &sale->starts_at, PROBLEM_INVALID_SALE, faults, where);
    read_time(values[ENDS_AT], &sale->ends_at, PROBLEM_INVALID_SALE, faults, where);
    if (sale->ends_at <= sale->starts_at)
        faults_add(faults, PROBLEM_INVALID_SALE, where, "ends_at", "A sale must end after it starts.");
    if (cJSON_IsString(values[NAME]) && text_is_name(values[NAME]->valuestring, SALE_NAME_MAX))
        g_strlcpy(sale->name, values[NAME]->valuestring, sizeof sale->name);
    else if (values[NAME])
        faults_add(faults, PROBLEM_INVALID_SALE, where, "name",
                   "A sale's name must be 1 to %d letters, digits, dots, dashes or underscores.",
                   SALE_NAME_MAX);
}

/* Sales that have ended are left out if there are too many, since they do not count towards the limit. */
static void read_sales(const cJSON *array, struct sales *sales, struct faults *faults, const char *where) {
    int64_t ended_by = cJSON_GetArraySize(array) > SALES_MAX ? clock_wall_ms() : SALE_NO_START;
    size_t earlier_faults = faults->count;
    bool fits = cJSON_IsArray(array);
    size_t index = 0;
    for (const cJSON *item = array->child; item && fits; item = item->next) {
        g_autofree char *pointer = g_strdup_printf("%s/sales/%zu", where, index++);
        struct sale sale;
        read_sale(item, &sale, faults, pointer);
        fits = sale.ends_at <= ended_by || sales->count < SALES_MAX;
        if (fits && sale.ends_at > ended_by)
            sales->items[sales->count++] = sale;
    }
    if (!fits)
        faults_add(faults, PROBLEM_INVALID_SALE, where, "sales",
                   "\"sales\" must be an array, with at most %d that have not ended.", SALES_MAX);
    else if (faults->count == earlier_faults && !sales_arrange(sales))
        faults_add(faults, PROBLEM_INVALID_SALE, where, "sales",
                   "Two sales overlap, or have the same name; end one before the next starts, or give them "
                   "different names.");
}

static void read_named_sale(const cJSON *object, struct sales *sales, struct faults *faults,
                            const char *where) {
    g_autofree char *pointer = g_strconcat(where, "/sale", NULL);
    size_t earlier_faults = faults->count;
    read_sale(object, &sales->items[sales->count++], faults, pointer);
    if (faults->count == earlier_faults && !*sales->items[0].name)
        faults_add(faults, PROBLEM_INVALID_SALE, pointer, "name",
                   "\"sale\" needs a \"name\"; unnamed sales go in \"sales\".");
}

static void read_scheduled_price(const cJSON *object, struct scheduled_price *price, struct faults *faults,
                                 const char *where) {
    static const char *const names[] = {"regular_price", "starts_at", NULL};
    const cJSON *values[G_N_ELEMENTS(names)];
    *price = (struct scheduled_price){0};
    if (!body_members(object, names, values, faults, where))
        return;
    if (values[0] && values[1])
        body_amount(values[0], &price->regular, faults, where);
    else
        faults_add(faults, PROBLEM_INVALID_SCHEDULE, where, names[values[0] != NULL],
                   "A scheduled price needs \"regular_price\" and \"starts_at\".");
    read_time(values[1], &price->starts_at, PROBLEM_INVALID_SCHEDULE, faults, where);
}

static void read_schedule(const cJSON *array, struct schedule *schedule, struct faults *faults,
                          const char *where) {
    if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > SCHEDULED_MAX) {
        faults_add(faults, PROBLEM_INVALID_SCHEDULE, where, "scheduled",
                   "\"scheduled\" must be an array of at most %d.", SCHEDULED_MAX);
        return;
    }
    size_t earlier_faults = faults->count;
    for (const cJSON *item = array->child; item; item = item->next, schedule->count++) {
        g_autofree char *pointer = g_strdup_printf("%s/scheduled/%zu", where, schedule->count);
        read_scheduled_price(item, &schedule->items[schedule->count], faults, pointer);
    }
    if (faults->count == earlier_faults && !schedule_arrange(schedule))
        faults_add(faults, PROBLEM_INVALID_SCHEDULE, where, "scheduled",
                   "Two scheduled prices start at the same instant.");
}

static unsigned read_keep(const cJSON *array, struct faults *faults, const char *where) {
    unsigned keep = 0;
    bool valid = cJSON_IsArray(array);
    for (const cJSON *item = array->child; item && valid; item = item->next) {
        unsigned bit = 0;
        while (edit_keep_names[bit] && g_strcmp0(cJSON_GetStringValue(item), edit_keep_names[bit]) != 0)
            bit++;
        valid = edit_keep_names[bit] != NULL;
        keep |= 1U << bit;
    }
    if (!valid)
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "keep",
                   "\"keep\" must be an array of \"named_sales\", \"unnamed_sales\" or \"scheduled\".");
    return keep;
}

void body_plan(const struct plan_members *members, struct edit *edit, GStringChunk *texts,
               struct faults *faults, const char *where) {
    struct price_plan plan;
    plan.sales.count = plan.schedule.count = 0;
    if (members->keep)
        edit->keep = read_keep(members->keep, faults, where);
    if (members->sale && members->sales) {
        faults_add(faults, PROBLEM_INVALID_FIELD, where, "sale", "Give \"sale\" or \"sales\", not both.");
    } else if (members->sale) {
        read_named_sale(members->sale, &plan.sales, faults, where);
        edit->sale_name = g_string_chunk_insert(texts, plan.sales.items[0].name);
        edit->keep |= KEEP_NAMED_SALES | KEEP_UNNAMED_SALES;
    } else if (members->sales) {
        read_sales(members->sales, &plan.sales, faults, where);
    }
    if (members->sale || members->sales) {
        g_autoptr(GString) text = g_string_new(NULL);
        sales_append(text, &plan.sales);
        edit->sales = g_string_chunk_insert(texts, text->str);
    }
    if (members->scheduled) {
        g_autoptr(GString) text = g_string_new(NULL);
        read_schedule(members->scheduled, &plan.schedule, faults, where);
        schedule_append(text, &plan.schedule);
        edit->scheduled = g_string_chunk_insert(texts, text->str);
    }
}
