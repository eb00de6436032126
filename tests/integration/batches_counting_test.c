// GET /batches gives no list while its summary is behind the log.
#include "support/catalogue.h"

TEST(a_list_of_batches_that_would_be_incomplete_is_refused) {
    struct stack s = stack_start(1, NULL);
    struct db *counter = db_session(s.db);
    db_query(counter, "START TRANSACTION; SELECT * FROM price_batches WHERE batch = '' FOR UPDATE");
    catalogue_fill(s.a, "?batch=b", 2, "1");
    struct reply *refused = expect_problem(api(s.a, "GET", "/batches"), 503, "overloaded");
    expect_contains(refused->body, "still being counted");
    expect(reply_header(refused, "Retry-After"));

    db_query(counter, "COMMIT");
    expect_field(expect_status(api(s.a, "GET", "/batches"), 200), "/batches/0/changes", "2");
}
