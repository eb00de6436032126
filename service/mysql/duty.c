#include "mysql/duty.h"

/* Lock names belong to the server, not to a database, and have at most 64 characters. */
#define LOCK_NAME "CONCAT('priced:', SHA2(DATABASE(), 224))"

bool duty_claim(struct db *db) {
    uint64_t claimed = 0;
    return db_query_number(db,
                           "/* elect */ SELECT IF(IS_USED_LOCK(" LOCK_NAME ") = CONNECTION_ID(), 1, "
                           "GET_LOCK(" LOCK_NAME ", 0))",
                           &claimed) == DB_OK &&
           claimed;
}

/* Rebuilding one of the first two tables looks the same, so the answer is yes for a minute at most. */
enum db_result duty_detect_restore(struct db *db, bool *restoring) {
    uint64_t answer = 0;
    enum db_result result = db_query_number(
        db,
        "/* restoring */ SELECT MAX(create_time) > GREATEST(NOW() - INTERVAL 1 MINUTE, "
        "MAX(IF(table_name = 'prices_revision', create_time, NULL))) FROM information_schema.tables "
        "WHERE table_schema = DATABASE() AND table_name IN ('price_changes', 'price_states', "
        "'prices_revision')",
        &answer);
    *restoring = answer != 0;
    return result;
}
