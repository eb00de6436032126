// What the tests of outside edits share.
#pragma once

#include "support/stack.h"

// At this pace the background sweep stays among the filler for longer than any test waits. So an edit that is
// served came through the binlog, or through a sweep that something asked for.
#define SLOW_SWEEP "PRICED_SWEEP_ROWS_PER_SECOND=100"
enum { FILLER_ROWS = 5000 };

static inline void tables_create(const struct db *db) {
    expect(priced_run(LIST("migrate"), LIST(fmt("PRICED_MYSQL_URL=%s", db_url(db, db->port))), NULL).status ==
           0);
}

// A table of the numbers `n` from 0 to count - 1, for a FROM clause.
static inline const char *numbers(int count) {
    const char *digit =
        "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 "
        "UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)";
    const char *sum = "t1.d";
    const char *tables = fmt("%s t1", digit);
    for (int unit = 10; unit < count; unit *= 10) {
        sum = fmt("%s + %d * t%d.d", sum, unit, unit);
        tables = fmt("%s, %s t%d", tables, digit, unit);
    }
    return fmt("(SELECT %s n FROM %s WHERE %s < %d) numbers", sum, tables, sum, count);
}

// Products "!0000000" and up, at 1 CNY, which need no reconciling and sort before any other id.
static inline void tables_fill(struct db *db, int count) {
    db_query(db,
             "INSERT INTO prices (product_id, price, currency) "
             "SELECT CONCAT('!', LPAD(n, 7, '0')), 1, 'CNY' FROM %s ORDER BY n;"
             "INSERT INTO price_states SELECT price_list, product_id, 0, 0, currency, price, '' FROM prices",
             numbers(count));
}

static inline bool in_mode(const struct instance *instance, const char *mode) {
    return instance_metric(instance, fmt("priced_outside_mode{mode=\"%s\"}", mode)) == 1;
}

static inline double sweeps(const struct instance *instance) {
    return instance_metric(instance, "priced_sweeps_total");
}

static inline bool serves(const struct instance *instance, const char *id, const char *price) {
    const struct reply *reply = price_get(instance, id);
    return price ? g_strcmp0(reply_text(reply, "/price"), price) == 0 : reply->status == 404;
}

// Two instances over filler. `a` is elected, follows the binlog, and has done its first sweep.
static inline struct stack following_on(struct db *db) {
    tables_create(db);
    tables_fill(db, FILLER_ROWS);
    struct stack s = stack_start_on(db, cache_start(NULL), 1, LIST(SLOW_SWEEP));
    eventually(in_mode(s.a, "binlog") && sweeps(s.a) == 1);
    s.b = instance_start(db, s.cache, LIST(SLOW_SWEEP));
    return s;
}

// Both instances come to serve `price` (NULL for none), and so have it cached.
#define expect_served(s, id, price) eventually(serves((s).a, id, price) && serves((s).b, id, price))

static inline void sql_insert(struct db *db, const char *id, const char *price) {
    db_query(db, "INSERT INTO prices (product_id, price, currency) VALUES ('%s', %s, 'CNY')", id, price);
}

static inline void sql_update(struct db *db, const char *id, const char *price) {
    db_query(db, "UPDATE prices SET price = %s WHERE product_id = '%s' AND price_list = 'default'", price,
             id);
}

// Such as "api 10.0000\noutside NULL", oldest first.
static inline const char *logged_changes(struct db *db, const char *id) {
    return db_query(db,
                    "SELECT CONCAT(source, ' ', COALESCE(new_price, 'NULL')) FROM price_changes "
                    "WHERE product_id = '%s' ORDER BY revision",
                    id);
}
