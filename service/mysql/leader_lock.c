#include "mysql/leader_lock.h"

/* Lock names belong to the server, not to a database, and have at most 64 characters. */
#define LOCK_NAME "CONCAT('priced:', SHA2(DATABASE(), 224))"

bool leader_lock_acquire(struct db *db) {
    uint64_t claimed = 0;
    return db_query_number(db,
                           "/* elect */ SELECT IF(IS_USED_LOCK(" LOCK_NAME ") = CONNECTION_ID(), 1, "
                           "GET_LOCK(" LOCK_NAME ", 0))",
                           &claimed) == DB_OK &&
           claimed;
}
