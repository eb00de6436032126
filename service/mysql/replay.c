#include "mysql/replay.h"

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "mysql/changelog.h"
#include "mysql/client/sql.h"

#include <string.h>

struct replay {
    struct edit_chunk *chunk;
    bool own_window; /* each product keeps its window; otherwise it gets `days` */
    unsigned days;
    size_t states;
    char last_id[PRODUCT_ID_MAX + 1];
    bool damaged;
    GHashTable *edits; /* by key: those whose history has not been met yet */

    /* The product whose history is being read. */
    struct edit *edit;
    struct lows lows;
    struct price counted; /* its latest state that counts, whose charges are not in `lows` yet */
    GString *counted_plan;
    bool saw_mistake;
};

static void take_state(void *context, const struct db_row *row) {
    struct replay *replay = context;
    char storage[KEY_SIZE];
    struct key key;
    struct price price;
    if (!sql_key(row, 0, &key, storage) || !sql_price(row, 2, &price)) {
        replay->damaged = true;
        return;
    }
    replay->states++;
    g_strlcpy(replay->last_id, key_id(key), sizeof replay->last_id);
    if (price_lows(&price).days != replay->days)
        chunk_add(replay->chunk, EDIT_SET_LOWS, key)->restored = price_copy(price, replay->chunk->texts);
}

static void set_counted(struct replay *replay, struct price price) {
    price.plan = g_string_assign(replay->counted_plan, price.plan)->str;
    replay->counted = price;
}

/* The oldest state that is known may have lows of its own, which cover what has been pruned. */
static void begin_product(struct replay *replay, struct edit *edit, const struct price *oldest) {
    replay->edit = edit;
    replay->saw_mistake = false;
    replay->lows = price_lows(oldest);
    replay->lows.days = replay->own_window ? price_lows(&edit->restored).days : replay->days;
    set_counted(replay, *oldest);
}

static void end_product(struct replay *replay) {
    struct edit *edit = g_steal_pointer(&replay->edit);
    if (!edit)
        return;
    price_note_change(&replay->counted, &edit->restored, &replay->lows);
    edit->restored = price_with_lows(edit->restored, &replay->lows, replay->chunk->texts);
}

/* In the place of a mistake, the state before it goes on. So logged boundaries are passed over, since they
 * could carry a mistake on: the counted state gives its own. */
static void take_change(void *context, const struct db_row *row) {
    enum { KEY, NEW = 2, OLD = 7, SOURCE = 12, IS_MISTAKE };
    struct replay *replay = context;
    char storage[KEY_SIZE];
    struct key key;
    struct price old;
    struct price new;
    if (!sql_key(row, KEY, &key, storage) || !sql_price(row, NEW, &new) || !sql_price(row, OLD, &old)) {
        replay->damaged = true;
        return;
    }
    struct edit *edit = g_hash_table_lookup(replay->edits, &key);
    if (edit) {
        g_hash_table_remove(replay->edits, &key);
        end_product(replay);
        begin_product(replay, edit, &old);
    }
    replay->saw_mistake |= sql_number(row, IS_MISTAKE);
    if (new.version > replay->edit->restored.version || sql_number(row, IS_MISTAKE) ||
        strcmp(row->cells[SOURCE], SOURCE_SCHEDULE) == 0)
        return;
    if (strcmp(row->cells[SOURCE], SOURCE_PRIOR) != 0) {
        price_note_change(&replay->counted, &new, &replay->lows);
        set_counted(replay, new);
    } else if (!replay->saw_mistake && price_lows(&new).days == replay->lows.days) {
        begin_product(replay, replay->edit, &new); /* An earlier replay may have seen more of the history. */
    }
}

static void append_keys(GString *sql, const struct edit_chunk *chunk) {
    struct sql_keys keys = {0};
    for (size_t i = 0; i < chunk->count; i++)
        sql_keys_add(&keys, sql, &chunk->edits[i].key);
    sql_keys_end(sql);
}

static enum db_result read_histories(struct db *db, struct replay *replay) {
    g_autoptr(GString) sql = g_string_new(
        "/* replay */ SELECT price_list, product_id, revision, changed_at_ms, new_currency, new_price, "
        "new_sales, "
        "old_version, old_updated_at_ms, old_currency, old_price, old_sales, source, EXISTS (SELECT 1 FROM "
        "price_mistakes m WHERE m.batch = c.batch AND m.price_list IN ('', c.price_list) AND m.revision >= "
        "c.revision) "
        "FROM price_changes c FORCE INDEX (by_product) WHERE ");
    append_keys(sql, replay->chunk);
    TEXT_APPEND(sql, " ORDER BY price_list, product_id, revision");
    return db_query(db, sql->str, take_change, replay);
}

static enum db_result run(struct db *db, const char *states_query, struct replay *replay) {
    struct edit_chunk *chunk = replay->chunk;
    g_autoptr(GHashTable) edits = replay->edits = key_table_new();
    g_autoptr(GString) counted_plan = replay->counted_plan = g_string_new(NULL);
    enum db_result result = db_query(db, states_query, take_state, replay);
    for (struct edit *edit = chunk->edits; edit < chunk->edits + chunk->count; edit++)
        g_hash_table_insert(edits, &edit->key, edit);
    if (result == DB_OK && chunk->count > 0 && (replay->own_window || replay->days))
        result = read_histories(db, replay);
    end_product(replay);
    for (struct edit *edit = chunk->edits; edit < chunk->edits + chunk->count; edit++) {
        if (g_hash_table_contains(edits, &edit->key)) {
            begin_product(replay, edit, &edit->restored);
            end_product(replay);
        }
    }
    if (!replay->damaged)
        return result;
    LOG(LOG_ERROR, "a row of price_changes or price_states is damaged", "near", replay->last_id);
    return DB_REFUSED;
}

#define SELECT_STATES \
    "/* replay */ SELECT " SQL_STATE_COLUMNS " FROM price_states FORCE INDEX (PRIMARY) WHERE "

enum db_result replay_list(struct db *db, const char *list, unsigned days, char id[static PRODUCT_ID_MAX + 1],
                           struct edit_chunk *chunk) {
    g_autoptr(GString) sql = g_string_new(SELECT_STATES "price_list = ");
    sql_append_text(sql, list);
    sql_append_text(g_string_append(sql, " AND product_id > "), id);
    g_string_append_printf(sql, " ORDER BY product_id LIMIT %d", CHUNK_EDITS);
    struct replay replay = {.chunk = chunk, .days = days};
    enum db_result result = run(db, sql->str, &replay);
    g_strlcpy(id, replay.last_id, PRODUCT_ID_MAX + 1);
    chunk->is_last = replay.states < CHUNK_EDITS;
    return result;
}

enum db_result replay_products(struct db *db, struct edit_chunk *chunk) {
    if (chunk->count == 0)
        return DB_OK;
    g_autoptr(GString) sql = g_string_new(SELECT_STATES);
    append_keys(sql, chunk);
    chunk->count = 0;
    return run(db, sql->str, &(struct replay){.chunk = chunk, .own_window = true});
}
