#include "import/preview.h"

#include "cli/terminal.h"

#include <math.h>
#include <string.h>

/* Doubles only rank the changes; the amounts shown are the service's own text. */
struct move {
    double size;
    double ratio; /* new to old; NAN if they cannot be compared */
    const char *id;
    cJSON *change;
};

struct preview {
    size_t limit, count;
    GSequence *moves;
};

static void move_free(void *move) {
    cJSON_Delete(((struct move *)move)->change);
    g_free(move);
}

struct preview *preview_new(size_t limit) {
    struct preview *preview = g_new(struct preview, 1);
    *preview = (struct preview){.limit = limit, .moves = g_sequence_new(move_free)};
    return preview;
}

void preview_free(struct preview *preview) {
    g_sequence_free(preview->moves);
    g_free(preview);
}

/* Halving is as large a move as doubling. */
static void consider(struct move *move, double before, double after) {
    double ratio = before == after ? 1 : after / before;
    double size = MAX(ratio, 1 / ratio);
    if (size > move->size) {
        move->size = size;
        move->ratio = ratio;
    }
}

static double amount_of(const cJSON *object, const char *field) {
    return g_ascii_strtod(answer_text(object, field), NULL);
}

static double lowest_amount(const cJSON *price) {
    double lowest = amount_of(price, "regular_price");
    const cJSON *sales = answer_field(price, "sales");
    const cJSON *sale;
    cJSON_ArrayForEach(sale, sales) {
        lowest = fmin(lowest, amount_of(sale, "price"));
    }
    return lowest;
}

/* A change of currency comes first, and a new product last. */
static struct move measure(const cJSON *change) {
    const cJSON *before = answer_field(change, "old");
    const cJSON *after = answer_field(change, "new");
    struct move move = {.ratio = NAN, .id = answer_text(change, "product_id")};
    if (!cJSON_IsObject(before))
        return move;
    if (strcmp(answer_text(before, "currency"), answer_text(after, "currency")) != 0) {
        move.size = INFINITY;
        return move;
    }
    consider(&move, amount_of(before, "price"), amount_of(after, "price"));
    consider(&move, amount_of(before, "regular_price"), amount_of(after, "regular_price"));
    consider(&move, lowest_amount(before), lowest_amount(after));
    return move;
}

static int larger_first(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    const struct move *a = left;
    const struct move *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return strcmp(a->id, b->id);
}

void preview_add(struct preview *preview, const cJSON *change) {
    struct move move = measure(change);
    if (preview->count == preview->limit) {
        GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(preview->moves));
        if (preview->limit == 0 || larger_first(&move, g_sequence_get(last), NULL) > 0)
            return;
        g_sequence_remove(last);
        preview->count--;
    }
    move.change = cJSON_Duplicate(change, true);
    move.id = answer_text(move.change, "product_id");
    g_sequence_insert_sorted(preview->moves, g_memdup2(&move, sizeof move), larger_first, NULL);
    preview->count++;
}

static void add_to_table(void *item, void *table) {
    const struct move *move = item;
    g_autofree char *before = answer_describe_price(answer_field(move->change, "old"));
    g_autofree char *after = answer_describe_price(answer_field(move->change, "new"));
    table_add(table, "%s", move->id);
    if (isnan(move->ratio))
        table_add(table, "%s", move->size > 0 ? "currency" : "new");
    else if (isinf(move->ratio))
        table_add(table, "was free");
    else
        table_add(table, "%+.1f%%", (move->ratio - 1) * 100);
    table_add(table, "%s", before);
    table_add(table, "%s", after);
}

void preview_print(const struct preview *preview) {
    struct table *table = table_new("PRODUCT\tMOVE\tOLD\tNEW");
    g_sequence_foreach(preview->moves, add_to_table, table);
    table_finish(table);
}

static void add_to_array(void *move, void *array) {
    cJSON_AddItemToArray(array, cJSON_Duplicate(((const struct move *)move)->change, true));
}

cJSON *preview_to_json(const struct preview *preview) {
    cJSON *array = cJSON_CreateArray();
    g_sequence_foreach(preview->moves, add_to_array, array);
    return array;
}
