// The schema repeats the service's currency table, and the two must agree.
#include "price/currency.h"
#include "support/stack.h"

static unsigned insert(struct db *db, const char *code, const char *amount) {
    return db_try(db, "REPLACE INTO prices (product_id, price, currency) VALUES ('42', %s, '%s')", amount,
                  code);
}

TEST(sql_takes_the_currencies_and_decimals_that_the_service_takes_and_rounds_nothing) {
    struct db *db = db_shared();
    process_output(LIST(priced_binary(), "migrate", "--mysql-url", db_url(db, db->port)));
    const char *table = db_query(db, "SHOW CREATE TABLE prices");
    for (int n = 0; n < 26 * 26 * 26; n++) {
        const char code[] = {(char)('A' + n / 676), (char)('A' + n / 26 % 26), (char)('A' + n % 26), 0};
        const struct currency *currency = currency_find(code, 3);
        if (!currency) {
            expect_lacks(table, fmt("'%s'", code));
            continue;
        }
        const char *largest = fmt("999999999999999.%s", repeated("9", currency->decimals));
        if (insert(db, code, largest) != 0 || insert(db, code, fmt("%s5", largest)) == 0)
            test_fail("the schema and the service differ on %s", code);
    }
    expect(insert(db, "XXX", "1") != 0);
}
