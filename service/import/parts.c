#include "import/parts.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/util.h"
#include "import/product_edit.h"

#include <inttypes.h>

/* A bulk write takes 1,000 prices and 1 MiB. The product that passes PART_BYTES still fits in the rest. */
enum {
    PART_PRODUCTS = 1000,
    PART_BYTES = 1000 * 1000,
    JSON_OF_A_PRODUCT = 220,
    JSON_OF_AN_ITEM = 110, /* what a sale or a scheduled price takes beyond its text */
};

struct part {
    struct import_part write;
    struct edit edits[PART_PRODUCTS];
    size_t rows[PART_PRODUCTS]; /* of the input, for the edits that set a price */
};

struct import_parts {
    struct import *import;
    const char *batch;
    size_t row, deletes; /* how far the input and the deletes have been handed out */
    bool deleting;
    int64_t begun;   /* the latest start that the service has called past */
    GPtrArray *open; /* the parts that are not finished; it frees them */
    GQueue again;    /* those of them that lost their rejected edits, and wait to be written again */
};

static void part_free(void *data) {
    g_autofree struct part *part = data;
    g_string_chunk_free(part->write.texts);
}

static void add_edit(struct import_parts *parts, struct part *part, const char *id, struct edit edit) {
    char storage[KEY_SIZE];
    edit.key = key_copy(key_make(storage, parts->import->options->list.name, id), part->write.texts);
    part->edits[part->write.count++] = edit;
}

static size_t json_size(const char *items) {
    size_t size = items && *items ? JSON_OF_AN_ITEM : 0;
    for (; items && *items; items++)
        size += *items == ',' ? JSON_OF_AN_ITEM : 1;
    return size;
}

/* Adds the product whose rows begin at `*row`, and moves past them. Returns its size as JSON, at most. */
static size_t add_product(struct import_parts *parts, struct part *part, size_t *row) {
    struct import *import = parts->import;
    const char *listed = g_hash_table_lookup(import->listed_plans, GSIZE_TO_POINTER(*row));
    part->rows[part->write.count] = *row;
    struct product product;
    input_take_product(&import->input, row, &product);
    struct edit edit = product_edit(import, &product, listed ? listed : "",
                                    MAX(clock_wall_ms(), parts->begun), part->write.texts);
    add_edit(parts, part, product.id, edit);
    return JSON_OF_A_PRODUCT + 2 * strlen(product.id) + json_size(edit.sales) + json_size(edit.scheduled);
}

static void add_products(struct import_parts *parts, struct part *part) {
    const struct import *import = parts->import;
    size_t bytes = 0;
    while (parts->row < import->input.rows->len && part->write.count < PART_PRODUCTS && bytes < PART_BYTES) {
        if (import->differs[parts->row])
            bytes += add_product(parts, part, &parts->row);
        else
            parts->row++;
    }
}

/* The version keeps a product that has changed since the check. */
static void add_deletes(struct import_parts *parts, struct part *part) {
    const GArray *deletes = parts->import->deletes;
    while (parts->deletes < deletes->len && part->write.count < PART_PRODUCTS) {
        struct missing missing = g_array_index(deletes, struct missing, parts->deletes++);
        add_edit(parts, part, missing.id,
                 (struct edit){.kind = EDIT_DELETE, .has_if_version = true, .if_version = missing.version});
    }
}

static bool is_stopped(const struct import *import) {
    return import->input.report->faults || guards_stop(&import->guards);
}

struct import_part *import_parts_next(struct import_parts *parts) {
    const struct import *import = parts->import;
    if (is_stopped(import))
        return NULL;
    if (parts->again.length)
        return g_queue_pop_head(&parts->again);
    struct part *part = g_new0(struct part, 1);
    part->write = (struct import_part){.edits = part->edits,
                                       .texts = g_string_chunk_new(1 << 14),
                                       .batch = parts->batch,
                                       .reason = import->options->reason,
                                       .max_move = import->guards.max_move,
                                       .force = import->guards.force};
    g_ptr_array_add(parts->open, part);
    if (parts->deleting)
        add_deletes(parts, part);
    else
        add_products(parts, part);
    return part->write.count ? &part->write : NULL;
}

static void report_rejection(struct import *import, const struct edit *edit, size_t row) {
    if (edit->kind == EDIT_DELETE) {
        import->kept++;
        report_note(import->input.report, "Not deleting \"%s\", which changed during the import.",
                    key_id(edit->key));
        return;
    }
    struct product product;
    input_take_product(&import->input, &row, &product);
    if (edit->outcome == EDIT_CONDITION_FAILED && product_adds_unnamed_sales(import, &product)) {
        product_edit_reject(
            import, &product, EDIT_SALES_OVERLAP,
            "it changed during the import, and so may its other sales have; run the import again");
        return;
    }
    if (edit->outcome != EDIT_MOVE_TOO_LARGE) {
        product_edit_reject(import, &product, edit->outcome, NULL);
        return;
    }
    import->guards.moves++;
    report_add(import->input.report, FINDING_NOTE, product.line,
               "\"%s\" is too far from the price that the service has now", product.id);
}

/* The edit's first scheduled price began while it was on its way. False if it has none. */
static bool note_begun(struct import_parts *parts, const struct edit *edit) {
    struct schedule schedule;
    const char *text = edit->scheduled ? edit->scheduled : "";
    if (!schedule_take(&text, &schedule) || schedule.count == 0)
        return false;
    parts->begun = MAX(parts->begun, schedule.items[0].starts_at);
    return true;
}

/* Takes out and reports the edits that rejected the part, but makes anew those that only came too late. False
 * if there are none of either kind. */
static bool mend_rejected(struct import_parts *parts, struct part *part) {
    size_t count = part->write.count;
    bool rejected = false;
    part->write.count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t row = part->rows[i];
        rejected |= edit_rejects(&part->edits[i]);
        if (part->edits[i].outcome == EDIT_SCHEDULED_IN_PAST && note_begun(parts, &part->edits[i])) {
            add_product(parts, part, &row);
        } else if (edit_rejects(&part->edits[i])) {
            report_rejection(parts->import, &part->edits[i], row);
        } else {
            part->rows[part->write.count] = row;
            part->edits[part->write.count++] = part->edits[i];
        }
    }
    return rejected;
}

void import_parts_end(struct import_parts *parts, struct import_part *write) {
    struct import *import = parts->import;
    struct part *part = CONTAINER_OF(write, struct part, write);
    if (!mend_rejected(parts, part)) {
        import->wrote = true;
        import->tally.created += write->tally.created;
        import->tally.updated += write->tally.updated;
        import->tally.unchanged += write->tally.unchanged;
        import->tally.deleted += write->tally.deleted;
    } else if (write->count) {
        g_queue_push_tail(&parts->again, write);
        return;
    }
    g_ptr_array_remove_fast(parts->open, part);
}

/* A part can be rejected after the transport has been told that there are no more. */
static bool write_all(struct import_parts *parts, const struct import_transport *transport) {
    do {
        if (!transport->write(transport->context, parts))
            return false;
    } while (parts->again.length && !is_stopped(parts->import));
    return true;
}

/* The prices may be as the file says only through a write that was never acknowledged, such as that of an
 * earlier run. Any write waits until every instance serves what is committed, so this makes one that can
 * change nothing: it removes a price on the condition that there is none. */
static bool await_instances(struct import_parts *parts, const struct import_transport *transport) {
    struct import *import = parts->import;
    struct import_tally tally = import->tally;
    g_autofree char *id = g_strdup_printf("none-%016" PRIx64, random_id());
    g_array_append_val(import->deletes,
                       ((struct missing){g_string_chunk_insert(import->missing_ids, id), 0}));
    bool answered = write_all(parts, transport);
    import->tally = tally;
    return answered;
}

/* Deletes come last, so an import that stops half way has removed nothing. */
bool parts_write(struct import *import, const char *batch, const struct import_transport *transport) {
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(part_free);
    struct import_parts parts = {.import = import, .batch = batch, .open = open};
    bool has_changes = import_changes(import) > 0;
    import->tally = (struct import_tally){.unchanged = import->tally.unchanged - import->rewritten};
    bool answered = write_all(&parts, transport);
    parts.deleting = true;
    answered = answered && write_all(&parts, transport);
    if (answered && !import->wrote)
        answered = await_instances(&parts, transport);
    import->wrote &= has_changes || import_changes(import) > 0;
    g_queue_clear(&parts.again);
    return answered;
}
