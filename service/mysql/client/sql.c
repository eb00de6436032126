#include "mysql/client/sql.h"

#include "base/text.h"
#include "price/plan.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

/* Nothing is ever escaped: what an escape means depends on the session's character set and SQL mode. */
static void append_quoted(GString *sql, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'' || text[i] == '\\' || (unsigned char)text[i] > '~') {
            sql_append_bytes(sql, text, length);
            return;
        }
    }
    g_string_append_c(sql, '\'');
    g_string_append_len(sql, text, (gssize)length);
    g_string_append_c(sql, '\'');
}

void sql_append_text(GString *sql, const char *text) {
    if (text)
        append_quoted(sql, text, strlen(text));
    else
        TEXT_APPEND(sql, "NULL");
}

void sql_append_bytes(GString *sql, const void *bytes, size_t length) {
    TEXT_APPEND(sql, "X'");
    size_t start = sql->len;
    g_string_set_size(sql, start + 2 * length);
    sodium_bin2hex(sql->str + start, 2 * length + 1, bytes, length);
    g_string_append_c(sql, '\'');
}

void sql_append_key(GString *sql, struct key key) {
    append_quoted(sql, key.text, key.list_length);
    g_string_append_c(sql, ',');
    sql_append_text(sql, key_id(key));
}

void sql_append_amount(GString *sql, const struct price *price) {
    if (!price->currency) {
        TEXT_APPEND(sql, "NULL,NULL");
        return;
    }
    sql_append_text(sql, price->currency->code);
    g_string_append_c(sql, ',');
    money_append(sql, price->regular, price->currency->decimals);
}

void sql_keys_add(struct sql_keys *keys, GString *sql, const struct key *key) {
    if (keys->previous && strncmp(keys->previous->text, key->text, key->list_length + 1U) == 0) {
        g_string_append_c(sql, ',');
    } else {
        g_string_append(sql, keys->previous ? ")) OR (price_list = " : "((price_list = ");
        append_quoted(sql, key->text, key->list_length);
        TEXT_APPEND(sql, " AND product_id IN (");
    }
    sql_append_text(sql, key_id(*key));
    keys->previous = key;
}

void sql_keys_end(GString *sql) {
    TEXT_APPEND(sql, ")))");
}

void sql_append_after_key(GString *sql, const char *key) {
    size_t list_length = strcspn(key, ":");
    append_quoted(g_string_append(sql, "(price_list > "), key, list_length);
    append_quoted(g_string_append(sql, " OR (price_list = "), key, list_length);
    sql_append_text(g_string_append(sql, " AND product_id > "), key + list_length + 1);
    TEXT_APPEND(sql, "))");
}

uint64_t sql_number(const struct db_row *row, unsigned column) {
    return row->cells[column] ? strtoull(row->cells[column], NULL, 10) : 0;
}

bool sql_key(const struct db_row *row, unsigned column, struct key *key, char storage[static KEY_SIZE]) {
    return row->cells[column] && row->cells[column + 1] &&
           key_make_checked(key, storage, row->cells[column], row->lengths[column], row->cells[column + 1],
                            row->lengths[column + 1]);
}

void sql_collect_key(void *texts, const struct db_row *row) {
    char storage[KEY_SIZE];
    struct key key;
    if (sql_key(row, 0, &key, storage))
        g_ptr_array_add(texts, g_strdup(key.text));
}

bool sql_amount(const struct db_row *row, unsigned column, struct price *price) {
    if (!row->cells[column] || !row->cells[column + 1])
        return false;
    price->currency = currency_find(row->cells[column], row->lengths[column]);
    return price->currency &&
           money_parse(row->cells[column + 1], row->lengths[column + 1], &price->regular) == MONEY_OK &&
           money_fits(price->regular, price->currency);
}

bool sql_price(const struct db_row *row, unsigned column, struct price *price) {
    *price = PRICE_ABSENT;
    price->version = sql_number(row, column);
    price->updated_at = (int64_t)sql_number(row, column + 1);
    const char *plan = row->cells[column + 4] ? row->cells[column + 4] : "";
    bool exists = row->cells[column + 3] != NULL;
    price->plan = exists ? plan : strchrnul(plan, PLAN_LOWS_SIGN);
    struct price_plan parsed;
    return (!exists || sql_amount(row, column + 2, price)) && price_plan_parse(price->plan, &parsed);
}
