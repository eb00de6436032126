// Servers whose global variables and init_connect would change what priced's SQL does.
#include "support/stage.h"

static const char *const *awkward_ids(void) {
    static const char *const ids[] = {"b🍎", "b?", "中\\", "中\\' OR 1 -- ", "it's", "a\\", "é",
                                      "E",  "e",  NULL};
    return ids;
}

static void expect_ids_stay_apart(struct stack s) {
    int price = 0;
    for (const char *const *id = awkward_ids(); *id; id++) {
        expect_status(price_get(s.a, *id), 404);
        expect_status(price_put(s.a, *id, fmt("%d", ++price)), 201);
        expect_price(price_get(s.a, *id), fmt("%d.00", price));
        expect_text(db_query(s.db, "SELECT product_id FROM prices WHERE price = %d", price), *id);
    }
}

static struct stack start_with(struct db *db, const char *init_connect) {
    db_query(db, "SET GLOBAL init_connect = \"%s\"", init_connect);
    return stack_start_on(db, cache_start(NULL), 1, NULL);
}

TEST(ids_stay_text_whatever_character_set_init_connect_chooses) {
    for (const char *const *sql = LIST("SET collation_connection = utf8_unicode_ci", "SET NAMES gbk",
                                       "SET character_set_results = utf16");
         *sql; sql++) {
        size_t mark = scope_mark();
        expect_ids_stay_apart(start_with(db_private(NULL), *sql));
        scope_release(mark);
    }
}

TEST(ids_stay_text_even_if_the_character_set_is_changed_on_the_way) {
    struct db *db = db_shared();
    struct stack s = {db, cache_start(NULL), NULL, NULL, NULL};
    s.a = instance_new(db, s.cache, NULL);
    proxy_rewrite(s.a->mysql, "character_set_client = utf8mb4", "character_set_client = gbk");
    instance_restart(s.a);
    expect_ids_stay_apart(s);
}

// Bulk writes, listings, outside edits and a new epoch, each with more rows than any limit allows.
static void expect_everything_works(struct stack s) {
    expect_ids_stay_apart(s);
    const char *body = large_bulk_body("70");
    expect_field(api(s.a, "PATCH", "/prices?batch=all", .body = body), "/created", "1000");
    assert_int_equal(reply_count(api(s.a, "GET", "/prices?limit=500"), "/prices"), 500);
    expect_field(api(s.a, "POST", "/batches/all/revert"), "/reverted", "1000");

    db_query(s.db, "INSERT INTO prices (product_id, price, currency) VALUES ('43', 50, 'CNY')");
    eventually(price_get(s.a, "43")->status == 200);
    int64_t epoch = stage_epoch(s.a);
    assert_int_equal(priced_run(LIST("epoch"), s.a->options, NULL).status, 0);
    eventually(stage_epoch(s.a) != epoch);
    eventually(price_put(s.a, "43", "60")->status == 200);
    expect_text(stage_stored(s.db, "43"), "60.00");
    expect_lacks(instance_log(s.a), "a MySQL statement failed");
}

TEST(no_global_variable_is_inherited) {
    struct db *db = db_private(LIST("--loose-query-cache-type=1"));
    for (const char *const *setting = LIST(
             "sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,HIGH_NOT_PRECEDENCE'",
             "character_set_client = gbk", "character_set_results = latin1",
             "collation_connection = latin1_swedish_ci", "time_zone = '+09:00'", "lc_messages = de_DE",
             "autocommit = 0", "completion_type = 'RELEASE'", "unique_checks = 0", "foreign_key_checks = 0",
             "sql_select_limit = 0", "max_join_size = 1", "sql_big_selects = 0", "sql_safe_updates = 1",
             "sql_auto_is_null = 1", "sql_buffer_result = 1", "big_tables = 1", "max_sort_length = 4",
             "sort_buffer_size = 1", "tmp_table_size = 1024", "max_heap_table_size = 16384",
             "low_priority_updates = 1", "default_storage_engine = MyISAM", "wait_timeout = 1",
             "net_read_timeout = 1", "net_write_timeout = 1", "div_precision_increment = 0");
         *setting; setting++)
        db_query(db, "SET GLOBAL %s", *setting);
    db_query(db, "SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY");
    db_query(db, db->mariadb ? "SET GLOBAL max_statement_time = 0.001, GLOBAL tmp_disk_table_size = 1024, "
                               "GLOBAL optimizer_max_sel_arg_weight = 1, GLOBAL check_constraint_checks = 0, "
                               "GLOBAL idle_transaction_timeout = 1, GLOBAL wsrep_dirty_reads = 1, "
                               "GLOBAL max_session_mem_used = 500000"
                             : "SET GLOBAL max_execution_time = 1, GLOBAL range_optimizer_max_mem_size = 1");
    expect_everything_works(stack_start_on(db, cache_start(NULL), 1, NULL));
}

TEST(nothing_that_init_connect_does_is_inherited) {
    struct db *db = db_private(NULL);
    db_query(db, "CREATE DATABASE priced_other; CREATE TABLE priced_other.visits (id INT)");
    struct stack s = start_with(
        db, "CREATE TEMPORARY TABLE priced_0.prices (id INT); CREATE TEMPORARY TABLE priced_0.price_states "
            "(id INT);"
            "USE priced_other; SET NAMES gbk; SET timestamp = 1, last_insert_id = 7, @server = 'x';"
            "SET sql_safe_updates = 1, sql_select_limit = 1, autocommit = 0;"
            "DO GET_LOCK(CONCAT('priced:', SHA2('priced_0', 224)), 0);"
            "START TRANSACTION; INSERT INTO visits VALUES (1)");
    expect_everything_works(s);
    expect_text(db_query(db, "SHOW TABLES FROM priced_other"), "visits");
}

TEST(privileges_from_a_role_that_init_connect_sets_are_kept) {
    struct db *db = db_private(NULL);
    db_query(db, "CREATE ROLE writer; GRANT ALL ON priced_0.* TO writer; GRANT writer TO " DB_USER ";"
                 "REVOKE ALL ON `priced\\_%%`.* FROM " DB_USER "; GRANT SELECT ON priced_0.* TO " DB_USER);
    price_set(start_with(db, "SET ROLE writer").a, "42", "10");
}
