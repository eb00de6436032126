// GET /prices, and the consumer that pages through it and then follows /changes.
#include "support/catalogue.h"

#include <stdatomic.h>

enum { PRODUCTS = 300, WRITES_PER_PAGE = 3 };

static struct reply *page_after(const struct instance *instance, const struct reply *before, int limit) {
    const char *after = before ? fmt("&after=%s", reply_text(before, "/next")) : "";
    return api(instance, "GET", fmt("/prices?limit=%d%s", limit, after));
}

static bool has_more(struct reply *page) {
    return cJSON_IsTrue(reply_at(expect_status(page, 200), "/has_more"));
}

TEST(pages_give_each_price_once_in_byte_order_whatever_its_id) {
    struct stack s = stack_start(1, NULL);
    const char *const *ids =
        LIST(" ", "%", "'", "007", "7", "A", "A ", "\\", "a", "a&b=c+d/e", repeated("z", 128), "é", "价格");
    for (const char *const *id = ids; *id; id++)
        price_set(s.a, *id, "1");
    price_set(s.a, "deleted", "1");
    price_delete(s.a, "deleted");

    struct reply *first = page_after(s.a, NULL, 1);
    struct reply *page = NULL;
    for (const char *const *id = ids; *id; id++) {
        page = page ? page_after(s.a, page, 1) : first;
        expect(reply_count(page, "/prices") == 1);
        expect_field(page, "/prices/0/product_id", *id);
        expect_contains(reply_text(page, "/changes_after"), reply_text(first, "/changes_after"));
        expect(has_more(page) == (id[1] != NULL));
        price_set(s.a, *id, "2");
    }
    expect_field(page, "/next", "null");
}

TEST(an_empty_list_has_a_cursor_to_follow) {
    struct stack s = stack_start(1, NULL);
    struct reply *empty = expect_field(api(s.a, "GET", "/prices"), "/prices", "[]");
    catalogue_fill(s.a, "", 101, "1");
    struct reply *changes = api(s.a, "GET", fmt("/changes?after=%s", reply_text(empty, "/changes_after")));
    expect_field(changes, "/changes/0/product_id", "p0");
    expect(reply_count(api(s.a, "GET", "/prices"), "/prices") == 100);
}

TEST(a_listing_ends_when_its_cursor_is_gone) {
    struct stack s = stack_start(1, NULL);
    catalogue_fill(s.a, "", 3, "1");
    struct reply *first = page_after(s.a, NULL, 1);
    int64_t kept = reply_number(price_set(s.a, "p0", "2"), "/version");
    db_query(s.db, "DELETE FROM price_changes WHERE revision < %" G_GINT64_FORMAT, kept);
    expect_problem(page_after(s.a, first, 1), 410, "cursor_gone");
}

struct churn {
    const struct instance *instances[2];
    atomic_int started, done;
};

// Sets, deletes and bulk writes, on products before, at and beyond the consumer's place.
static void churn_step(struct client *client, void *context) {
    struct churn *churn = context;
    int n = churn->started++;
    int product = n * 131 % (PRODUCTS + 50);
    g_autofree char *path = g_strdup_printf("/products/p%d/price", product);
    g_autofree char *one = g_strdup_printf("{\"price\":%d}", n);
    g_autofree char *two = g_strdup_printf("{\"prices\":[{\"product_id\":\"p%d\",\"price\":%d},"
                                           "{\"product_id\":\"new%d\",\"price\":1}]}",
                                           product, n, n % 20);
    const struct request requests[] = {{.method = "PUT", .path = path, .body = one},
                                       {.method = "DELETE", .path = path},
                                       {.method = "PATCH", .path = "/prices", .body = two}};
    churn->done += client_call(client, churn->instances[n % 2], &requests[n % 3])->status / 100 == 2;
}

static void let_writes_pass(struct churn *churn) {
    int wanted = churn->done + WRITES_PER_PAGE;
    eventually(churn->done >= wanted);
}

static void copy_price(GTree *copy, const struct reply *page, const char *item, const char *price) {
    const char *id = reply_text(page, fmt("%s/product_id", item));
    const char *amount = reply_text(page, fmt("%s/regular_price", price));
    if (amount)
        g_tree_insert(copy, (void *)id, (void *)amount);
    else
        g_tree_remove(copy, id);
}

static bool follow(const struct instance *instance, GTree *copy, const char **cursor) {
    struct reply *page = expect_status(api(instance, "GET", fmt("/changes?limit=37&after=%s", *cursor)), 200);
    for (int i = 0; i < reply_count(page, "/changes"); i++)
        copy_price(copy, page, fmt("/changes/%d", i), fmt("/changes/%d/new", i));
    *cursor = reply_text(page, "/next");
    return has_more(page);
}

static int compare_ids(const void *a, const void *b) {
    return g_strcmp0(a, b);
}

static void tree_free(void *tree) {
    g_tree_unref(tree);
}

static const char *as_rows(GTree *copy) {
    GString *rows = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(copy); node; node = g_tree_node_next(node))
        g_string_append_printf(rows, "%s%s\t%s", rows->len ? "\n" : "", (char *)g_tree_node_key(node),
                               (char *)g_tree_node_value(node));
    return scope_own(g_string_free(rows, FALSE), g_free);
}

TEST(a_consumer_that_pages_and_follows_during_writes_ends_with_the_table) {
    struct stack s = stack_start(2, NULL);
    catalogue_fill(s.a, "", PRODUCTS, "1");
    struct churn *churn = scope_alloc(sizeof *churn);
    churn->instances[0] = s.a;
    churn->instances[1] = s.b;
    struct traffic *writers = traffic_start(4, churn_step, churn);

    GTree *copy = scope_own(g_tree_new(compare_ids), tree_free);
    struct reply *page = NULL;
    for (int pages = 0; !page || has_more(page); pages++) {
        expect(pages < 1000);
        let_writes_pass(churn);
        page = expect_status(page_after(churn->instances[pages % 2], page, 10), 200);
        for (int i = 0; i < reply_count(page, "/prices"); i++)
            copy_price(copy, page, fmt("/prices/%d", i), fmt("/prices/%d", i));
    }
    const char *cursor = reply_text(page, "/changes_after");
    for (int pages = 0; pages < 30; pages++) {
        let_writes_pass(churn);
        follow(churn->instances[pages % 2], copy, &cursor);
    }
    traffic_stop(writers);
    eventually(!follow(s.a, copy, &cursor));
    expect_text(as_rows(copy), db_query(s.db, "SELECT product_id, ROUND(price, 2) FROM prices ORDER BY 1"));
}

TEST(a_restore_that_takes_back_a_listed_price_ends_the_listing_and_its_feed) {
    struct stack s = stack_start(1, NULL);
    for (int id = 1; id <= 3; id++)
        price_set(s.a, fmt("%d", id), "100");
    struct reply *first = api(s.a, "GET", "/prices?limit=1");
    const char *dump = db_dump(s.db);
    price_set(s.a, "2", "10");
    struct reply *second = api(s.a, "GET", fmt("/prices?limit=1&after=%s", reply_text(first, "/next")));
    expect_field(second, "/prices/0/price", "10.00");
    const char *feed = fmt("/changes?after=%s", reply_text(second, "/changes_after"));
    expect_field(api(s.a, "GET", feed), "/changes/0/new/price", "10.00");

    instance_stop(s.a);
    db_restore(s.db, dump);
    instance_restart(s.a);
    expect_problem(api(s.a, "GET", fmt("/prices?after=%s", reply_text(second, "/next"))), 410, "cursor_gone");
    expect_problem(api(s.a, "GET", feed), 410, "cursor_gone");
    expect_status(api(s.a, "GET", fmt("/prices?after=%s", reply_text(first, "/next"))), 200);
}

TEST(the_table_has_a_line_for_each_price_and_marks_edits_that_are_not_yet_logged) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR"));
    price_set(s.a, "a", "1");
    price_set(s.a, "gone", "1");
    price_delete(s.a, "gone");
    expect_success(
        api(s.a, "PUT", price_path("b é"),
            .body = json_fmt("{'regular_price':2,'sales':[{'price':1,'ends_at':'2030-01-01T00:00:00Z'}]}")));
    price_set(s.a, "c", "3");
    expect_success(api(s.a, "PUT", "/products/a/price?list=de", .body = price_body("9")));
    eventually(db_number(s.db, "SELECT applied FROM price_instances") == 6);
    struct tap *reconciler = proxy_hold_request(s.a->mysql, "/* lock rows */");
    db_query(s.db, "UPDATE prices SET price = 30 WHERE product_id = 'c'");
    tap_wait(reconciler, 1);

    expect_text(api(s.a, "GET", "/prices/table")->body,
                "a\t1\tCNY\t1.00\t\t0\nb é\t4\tCNY\t2.00\t1.0000//1893456000000\t0\nc\t5\tCNY\t3.00\t\t1\n");
    expect_text(api(s.a, "GET", "/prices/table?after=a&limit=1")->body,
                "b é\t4\tCNY\t2.00\t1.0000//1893456000000\t0\n");
    expect_text(api(s.a, "GET", "/prices/table?list=de")->body, "a\t6\tEUR\t9.00\t\t0\n");
    expect_text(expect_status(api(s.a, "GET", "/prices/table?after=c"), 200)->body, "");
    expect_status(api(s.a, "GET", "/prices/table", .token = NO_TOKEN), 401);
    tap_release(reconciler);
}

TEST(a_prefix_gives_only_the_ids_that_start_with_its_bytes) {
    struct stack s = stack_start(1, NULL);
    for (const char *const *id = LIST("a", "a%", "a%1", "a%价", "a&", "a1", "A%"); *id; id++)
        price_set(s.a, *id, "1");
    struct reply *first = api(s.a, "GET", "/prices?prefix=a%25&limit=2");
    expect_field(expect_field(first, "/prices/0/product_id", "a%"), "/prices/1/product_id", "a%1");
    struct reply *last = api(s.a, "GET", fmt("/prices?prefix=a%%25&after=%s", reply_text(first, "/next")));
    assert_int_equal(reply_count(expect_field(last, "/prices/0/product_id", "a%价"), "/prices"), 1);
    assert_int_equal(reply_count(api(s.a, "GET", "/prices?prefix="), "/prices"), 7);
}
