#include "write/idempotency.h"

#include "base/text.h"

#include <string.h>

/* The first line is "changes batch". Each edit adds two: "outcome before" and "after". */
const char *idempotency_encode(const struct write *write, size_t changes, GStringChunk *storage) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%zu %s", changes, write->author.batch ? write->author.batch : "");
    for (const struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        g_string_append_printf(text, "\n%d ", edit->outcome);
        price_append(text, &edit->before);
        g_string_append_c(text, '\n');
        price_append(text, &edit->after);
    }
    return g_string_chunk_insert(storage, text->str);
}

static bool read_price(struct write *write, const char *line, uint64_t changes, struct price *price) {
    if (!line || !price_parse(line, price))
        return false;
    price->version = write_txn_resolve(price->version, write->receipt.head, changes);
    return true;
}

bool idempotency_replay(struct write *write) {
    char *rest = g_string_chunk_insert(write->texts, write->receipt.outcome);
    const char *line = strsep(&rest, "\n");
    uint64_t changes;
    if (!text_take_number(&line, ' ', &changes))
        return false;
    write->author.batch = *line ? line : NULL;
    for (struct edit *edit = write->edits; edit < write->edits + write->count; edit++) {
        uint64_t outcome;
        line = strsep(&rest, "\n");
        if (!line || !text_take_number(&line, ' ', &outcome) || outcome > EDIT_SKIPPED ||
            !read_price(write, line, changes, &edit->before) ||
            !read_price(write, strsep(&rest, "\n"), changes, &edit->after))
            return false;
        edit->outcome = (enum edit_outcome)outcome;
    }
    write->replayed = true;
    return true;
}
