#include "mysql/restore.h"

#include "mysql/client/identity.h"
#include "mysql/client/sql.h"

#define CREATED(table) "MAX(IF(table_name = '" table "', create_time, NULL))"

/* Which tables are newer than the counter. */
struct new_tables {
    bool log_or_states, states, small_ones;
    bool prices_follow; /* `prices` is new as well, or the states have only just come */
};

static void read_new_tables(void *context, const struct db_row *row) {
    *(struct new_tables *)context =
        (struct new_tables){sql_number(row, 0), sql_number(row, 1), sql_number(row, 2), sql_number(row, 3)};
}

static enum db_result find_new_tables(struct db *db, struct new_tables *tables) {
    // clang-format off
    return db_query(db,
        "/* restoring */ SELECT GREATEST(log, states) > GREATEST(NOW() - INTERVAL 1 MINUTE, counter), "
        "states > counter, LEAST(roster, pins) > counter, prices >= states OR states > NOW() - INTERVAL 5 SECOND "
        "FROM (SELECT " CREATED("price_changes") " log, " CREATED("price_instances") " roster, "
        CREATED("price_pins") " pins, " CREATED("price_states") " states, " CREATED("prices") " prices, "
        CREATED("prices_revision") " counter FROM information_schema.tables WHERE table_schema = DATABASE() "
        "AND table_name IN ('price_changes', 'price_instances', 'price_pins', 'price_states', 'prices', "
        "'prices_revision')) created",
        read_new_tables, tables);
    // clang-format on
}

#define LOG_LACKS_HEAD \
    "SELECT NOT EXISTS (SELECT 1 FROM price_changes WHERE revision = head) FROM prices_revision"

/* Looks at the first and the last states, since a dump fills `prices` in order. */
#define STATES_AT(end)                                                                                    \
    "(SELECT price_list, product_id FROM price_states WHERE price IS NOT NULL ORDER BY 1 " end ", 2 " end \
    " LIMIT 100)"
#define PRICES_LACK_ROWS                                               \
    "SELECT COUNT(*) FROM (" STATES_AT("ASC") " UNION ALL " STATES_AT( \
        "DESC") ") s LEFT JOIN prices p "                              \
                "FORCE INDEX (PRIMARY) USING (price_list, product_id) WHERE p.price IS NULL"

/* A log or states that are newer than the counter have been rebuilt or restored. Only a dump also replaces
 * the small tables between those two, brings older rows, or leaves `prices` half filled. Each of these can
 * have another cause, so the answer is yes for a minute at most. */
enum db_result restore_detect(struct db *db, bool *restoring) {
    struct new_tables tables = {0};
    enum db_result result = find_new_tables(db, &tables);
    *restoring = tables.log_or_states && tables.small_ones;
    if (result != DB_OK || *restoring || !tables.log_or_states)
        return result;

    uint64_t lacking = 0;
    bool current = true;
    result = db_query_number(db, LOG_LACKS_HEAD, &lacking);
    if (result == DB_OK && !lacking && tables.states && tables.prices_follow)
        result = db_query_number(db, PRICES_LACK_ROWS, &lacking);
    if (result == DB_OK && !lacking && tables.states)
        result = identity_check_states(db, &current);
    *restoring = lacking || !current;
    return result;
}
