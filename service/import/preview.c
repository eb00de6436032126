#include "import/preview.h"

#include "base/json_fields.h"

#include <math.h>
#include <string.h>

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
static void keep_larger(struct move *move, double before, double after) {
    double ratio = before == after ? 1 : after / before;
    double size = MAX(ratio, 1 / ratio);
    if (size > move->size) {
        move->size = size;
        move->ratio = ratio;
    }
}

static double amount_of(const cJSON *object, const char *field) {
    return g_ascii_strtod(field_text(object, field), NULL);
}

static double lowest_amount(const cJSON *price) {
    double lowest = amount_of(price, "regular_price");
    const cJSON *sales = field_of(price, "sales");
    const cJSON *sale;
    cJSON_ArrayForEach(sale, sales) {
        lowest = fmin(lowest, amount_of(sale, "price"));
    }
    return lowest;
}

/* The largest move among the price now, the regular price and the lowest price. A change of currency ranks
 * first, and a new product last. */
static struct move measure(const cJSON *change) {
    const cJSON *before = field_of(change, "old");
    const cJSON *after = field_of(change, "new");
    struct move move = {.ratio = NAN, .id = field_text(change, "product_id")};
    if (!cJSON_IsObject(before))
        return move;
    if (strcmp(field_text(before, "currency"), field_text(after, "currency")) != 0) {
        move.size = INFINITY;
        return move;
    }
    keep_larger(&move, amount_of(before, "price"), amount_of(after, "price"));
    keep_larger(&move, amount_of(before, "regular_price"), amount_of(after, "regular_price"));
    keep_larger(&move, lowest_amount(before), lowest_amount(after));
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
    if ((size_t)g_sequence_get_length(preview->moves) == preview->limit) {
        GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(preview->moves));
        if (preview->limit == 0 || larger_first(&move, g_sequence_get(last), NULL) > 0)
            return;
        g_sequence_remove(last);
    }
    move.change = cJSON_Duplicate(change, true);
    move.id = field_text(move.change, "product_id");
    g_sequence_insert_sorted(preview->moves, g_memdup2(&move, sizeof move), larger_first, NULL);
}

static void add_to_array(void *move, void *array) {
    cJSON_AddItemToArray(array, cJSON_Duplicate(((const struct move *)move)->change, true));
}

cJSON *preview_to_json(const struct preview *preview) {
    cJSON *array = cJSON_CreateArray();
    g_sequence_foreach(preview->moves, add_to_array, array);
    return array;
}
