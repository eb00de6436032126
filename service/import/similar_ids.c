#include "import/similar_ids.h"

#include "import/merge.h"

#include <stdlib.h>

enum {
    MOST_NAMED = 20,
    SHORT_PAGE = 250,
    IDS_FOR_A_LINE =
        16, /* finding the next spelling among this many ids costs about as much as reading a line */
};

struct search {
    struct import *import;
    GHashTable *rows; /* a set of the new products' struct input_row, by their folded ids */
    GString *after;
    unsigned lines;
};

static char *fold(const char *id) {
    struct cell trimmed = cell_trim(cell_of(id));
    return g_str_is_ascii(id) ? g_ascii_strdown(trimmed.text, (gssize)trimmed.length)
                              : g_utf8_casefold(trimmed.text, (gssize)trimmed.length);
}

/* The folded ids are not kept, since there may be a million. */
static guint hash_row(const void *row) {
    g_autofree char *folded = fold(((const struct input_row *)row)->id);
    return g_str_hash(folded);
}

static gboolean rows_are_similar(const void *left, const void *right) {
    g_autofree char *a = fold(((const struct input_row *)left)->id);
    g_autofree char *b = fold(((const struct input_row *)right)->id);
    return strcmp(a, b) == 0;
}

static int compare_with_row(const void *id, const void *row) {
    return strcmp(id, ((const struct input_row *)row)->id);
}

/* A file that has both spellings means two products. */
static void compare(struct search *search, const char *id) {
    struct import *import = search->import;
    const struct input_row *row = g_hash_table_lookup(search->rows, &(struct input_row){.id = id});
    const GArray *rows = import->input.rows;
    if (!row || bsearch(id, rows->data, rows->len, sizeof *row, compare_with_row))
        return;
    g_hash_table_remove(search->rows, row);
    if (import->similar_ids++ < MOST_NAMED)
        report_add(import->input.report, FINDING_NOTE, row->line,
                   "\"%s\" is not in the list, but \"%s\" is. Ids that differ in case or outer spaces are "
                   "different products",
                   row->id, id);
}

static void take_price(void *context, const char *id, G_GNUC_UNUSED const struct price *price,
                       G_GNUC_UNUSED enum row_status status) {
    struct search *search = context;
    search->lines++;
    g_string_assign(search->after, id);
    compare(search, id);
}

/* Changes the case of the letters of `id` to the first spelling that comes after `after`, or that would with
 * spaces at its end. False if there is none. */
static bool spell_after(char *id, const char *after) {
    if (!*id)
        return *after == '\0' || *after == ' ';
    const char cases[] = {g_ascii_toupper(*id), g_ascii_tolower(*id)};
    for (size_t i = 0; i < (cases[0] == cases[1] ? 1 : 2); i++) {
        *id = cases[i];
        if ((guchar)*id >= (guchar)*after && spell_after(id + 1, *id == *after ? after + 1 : ""))
            return true;
    }
    return false;
}

/* Moves on to the next place where a spelling of a new id could be. False if there is none. */
static bool skip_to_next_spelling(struct search *search) {
    if (search->after->str[0] == ' ')
        return true;
    g_autofree char *next = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, search->rows);
    for (void *row; g_hash_table_iter_next(&each, &row, NULL);) {
        g_autofree char *spelling = fold(((const struct input_row *)row)->id);
        if (*spelling && spell_after(spelling, search->after->str) && (!next || strcmp(spelling, next) < 0)) {
            g_free(next);
            next = g_steal_pointer(&spelling);
        }
    }
    if (next)
        merge_skip_to(search->after, next);
    return next != NULL;
}

static gboolean has_other_letters(void *row, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context) {
    g_autofree char *folded = fold(((const struct input_row *)row)->id);
    for (const char *at = folded; *at; at = g_utf8_next_char(at))
        if ((guchar)*at > 127 && g_unichar_islower(g_utf8_get_char(at)))
            return TRUE;
    return FALSE;
}

/* If the ids' letters with a case are all ASCII, it reads only where their spellings would be. */
static bool search_list(struct search *search, const struct import_transport *transport) {
    unsigned lines = MAX(g_hash_table_size(search->rows) / IDS_FOR_A_LINE, SHORT_PAGE);
    bool skips = lines < IMPORT_PAGE_MOST && !g_hash_table_find(search->rows, has_other_letters, NULL);
    unsigned limit = skips ? lines : IMPORT_PAGE_MOST;
    do {
        g_autofree char *after = g_strdup(search->after->str);
        struct import_page page = {search->import->options->list.name, after, limit, take_price, search};
        search->lines = 0;
        if (!transport->read(transport->context, &page, 1))
            return false;
    } while (search->lines == limit && (!skips || skip_to_next_spelling(search)));
    return true;
}

bool similar_ids_report(struct import *import, const GArray *new_rows, const GPtrArray *others,
                        const struct import_transport *transport) {
    if (new_rows->len == 0 || (others && others->len == 0))
        return true;
    g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, rows_are_similar);
    g_autoptr(GString) after = g_string_new(NULL);
    struct search search = {import, rows, after, 0};
    for (size_t i = 0; i < new_rows->len; i++) {
        struct input_row *row =
            &g_array_index(import->input.rows, struct input_row, g_array_index(new_rows, guint, i));
        g_hash_table_add(rows, row);
    }
    for (size_t i = 0; others && i < others->len; i++)
        compare(&search, others->pdata[i]);
    return others || search_list(&search, transport);
}
