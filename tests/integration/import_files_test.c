// The flags that settle how a file is read, through the command line and into MySQL.
#include "support/stack.h"

static struct outcome import(struct stack stack, int status, const char *csv, const char *const *flags) {
    struct outcome outcome =
        priced_run(list_join(LIST("import", temp_file("prices.csv", csv)), flags),
                   list_join(instance_client(stack.a), LIST(fmt("XDG_STATE_HOME=%s", temp_folder()))), NULL);
    if (outcome.status != status)
        test_fail("exit code %d, not %d:\n%s%s", outcome.status, status, outcome.out, outcome.err);
    return outcome;
}

TEST(doubtful_columns_stop_even_a_forced_import_until_each_is_settled) {
    struct stack stack = stack_start(1, NULL);
    const char *csv = "sku;price;Rabatt;PE\na;10,00;5;100\n";
    expect_contains(import(stack, 1, csv, LIST("--force")).err, "--ignore-column 'Rabatt'");
    expect_contains(import(stack, 1, csv, LIST("--ignore-column=Rabatt")).err, "--ignore-column 'PE'");
    assert_int_equal(db_number(stack.db, "SELECT COUNT(*) FROM prices"), 0);
    import(stack, 0, csv, LIST("--ignore-column=Rabatt", "--ignore-column=PE"));
    expect_price(price_get(stack.a, "a"), "10.00");
}

TEST(a_cut_off_row_keeps_its_old_price_whatever_the_flags) {
    struct stack stack = stack_start(1, NULL);
    import(stack, 0, "a,10.00\nb,25.50\n", LIST("--no-header", "--id-column=1", "--price-column=2"));
    const char *csv = "sku,price\na,11.00\nb,25";
    expect_contains(import(stack, 1, csv, LIST("--force")).err, "line 3: the file seems to be cut off");
    expect_contains(import(stack, 0, csv, LIST("--force", "--skip-bad-rows")).err, "line 3: ");
    expect_price(price_get(stack.a, "a"), "11.00");
    expect_price(price_get(stack.a, "b"), "25.50");
}

TEST(a_file_of_sales_needs_products_that_have_a_price) {
    struct stack stack = stack_start(1, NULL);
    const char *sales = "sku,sale price\na,8\n";
    import(stack, 1, sales, NULL);
    price_set(stack.a, "a", "10");
    import(stack, 0, sales, NULL);
    expect_price(price_get(stack.a, "a"), "8.00");
    import(stack, 0, "sku,sale price\na,0\n", LIST("--zero-sale=none"));
    expect_price(price_get(stack.a, "a"), "10.00");
}
