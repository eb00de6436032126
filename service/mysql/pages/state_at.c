/* A product's state at a given time. The log is indexed by revision and not by time, since a second index
 * would slow every write. So this searches: it guesses the revision from the times on either side, and reads
 * the rows around the guess. That takes one or two tries if changes come at a steady rate. */
#include "base/text.h"
#include "base/util.h"
#include "mysql/pages/query.h"

#include <inttypes.h>

enum { NEIGHBOURS = 8, GUESSES_PER_HALVING = 3 };

struct point {
    uint64_t revision;
    int64_t time;
};

/* The change that ended the wanted state is after `low`, and is `high` at the latest. */
struct search {
    struct page_query query;
    struct key key;
    int64_t at;
    struct point low, high;
    bool found;
};

static void report(struct search *search, const struct price *price) {
    search->found = true;
    search->query.page->on_price(search->query.page->context, search->key, price);
}

static void take_change(void *context, const struct db_row *row) {
    struct search *search = CONTAINER_OF(context, struct search, query);
    struct point new = {sql_number(row, NEW), (int64_t)sql_number(row, NEW + 1)};
    struct price old;
    if (search->found || new.revision <= search->low.revision || new.revision > search->high.revision)
        return;
    if (!sql_price(row, OLD, &old))
        page_query_fail(context, key_id(search->key));
    else if (new.time <= search->at)
        search->low = new;
    else if (old.updated_at > search->at)
        search->high = (struct point){old.version, old.updated_at};
    else
        report(search, &old);
}

static void take_state_or_change(void *context, const struct db_row *row) {
    struct search *search = CONTAINER_OF(context, struct search, query);
    struct price price;
    if (row->statement > 1)
        take_change(context, row);
    else if (!sql_price(row, 2, &price))
        page_query_fail(context, key_id(search->key));
    else if (price.updated_at <= search->at)
        report(search, &price);
    else
        search->high = (struct point){price.version, price.updated_at};
}

static void append_product(GString *sql, const char *select, struct key key) {
    struct sql_keys keys = {0};
    sql_keys_add(&keys, g_string_append(sql, select), &key);
    sql_keys_end(sql);
}

static void append_changes(GString *sql, struct key key, bool upwards, uint64_t revision, unsigned most) {
    append_product(sql, ";" SELECT_CHANGES "FORCE INDEX (by_product) WHERE ", key);
    g_string_append_printf(sql, " AND revision %s %" PRIu64 " ORDER BY revision %s LIMIT %u",
                           upwards ? ">=" : "<", revision, upwards ? "ASC" : "DESC", most);
}

/* Now and then it takes the middle, which bounds the tries for a very uneven history. */
static uint64_t guess(const struct search *search, unsigned attempt) {
    double share = attempt % GUESSES_PER_HALVING == 0 ? 0.5
                                                      : (double)(search->at - search->low.time) /
                                                            (double)(search->high.time - search->low.time);
    return search->low.revision + 1 +
           (uint64_t)(share * (double)(search->high.revision - search->low.revision - 1));
}

static enum db_result run(struct db *db, struct search *search, const char *sql, db_row_fn *on_row) {
    search->query.on_row = on_row;
    return page_query_run(db, sql, &search->query);
}

enum db_result pages_read_state_at(struct db *db, struct page *page, struct key key, int64_t at) {
    struct search search = {.query.page = page, .key = key, .at = at};
    g_autoptr(GString) sql = g_string_new("/* at */ " HEAD_QUERY);
    append_product(sql, "SELECT " SQL_STATE_COLUMNS " FROM price_states WHERE ", key);
    append_changes(sql, key, true, 0, 1);
    enum db_result result = run(db, &search, sql->str, take_state_or_change);
    if (result == DB_OK && !search.found && search.high.revision == 0)
        report(&search, &PRICE_ABSENT);

    /* Without a `low`, even the oldest row that is kept is too new. A try that learns nothing has met
     * pruning. */
    bool narrowed = search.low.revision > 0;
    for (unsigned attempt = 1; result == DB_OK && !search.found && narrowed; attempt++) {
        uint64_t width = search.high.revision - search.low.revision;
        uint64_t revision = guess(&search, attempt);
        g_string_assign(sql, "/* at */ " HEAD_QUERY "DO 0");
        append_changes(sql, key, true, revision, NEIGHBOURS);
        append_changes(sql, key, false, revision, NEIGHBOURS);
        result = run(db, &search, sql->str, take_change);
        narrowed =
            search.high.revision > search.low.revision && search.high.revision - search.low.revision < width;
    }
    page->gone = !search.found;
    return result;
}
