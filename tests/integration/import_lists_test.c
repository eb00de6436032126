// An import follows the rules of its list, and the rights of its token.
#include "integration/import.h"
#include "support/lists.h"

#define DE_TOKEN "de-secret-for-the-tests"
#define ONLY_DE_TOKEN "only-de-secret-for-the-tests"

static struct desk start(void) {
    struct desk desk = desk_of(
        stack_start(1, LIST(WITH_ADMIN ",erp:write@default+de:" DE_TOKEN ",shop:write@de:" ONLY_DE_TOKEN)));
    list_set(desk.a, "de", "'currency':'EUR','max_move':1.1");
    return desk;
}

// The dry run and the real one, by the client and by upload.
static void expect_refused(struct desk desk, const char *csv, const char *message) {
    int64_t changes = count_changes(desk);
    expect_contains(import(desk, 1, csv, LIST("--list=de", "--max-move=9", "--dry-run")).err, message);
    expect_contains(import(desk, 1, csv, LIST("--list=de", "--max-move=9")).err, message);
    for (const char *const *dry = LIST("true", "false"); *dry; dry++)
        expect_contains(
            expect_status(api(desk.a, "POST", fmt("/imports?list=de&dry_run=%s", *dry), .body = csv), 422)
                ->body,
            message);
    assert_int_equal(count_changes(desk), changes);
}

TEST(the_check_knows_the_lists_own_max_move_and_currency) {
    struct desk desk = start();
    import(desk, 0, "sku,price\na,100\n", LIST("--list=de"));
    expect_refused(desk, "sku,price\na,110.01\n", "more than 1.1 times, the list's max_move");
    import(desk, 0, "sku,price\na,110\n", LIST("--list=de"));
    import(desk, 0, "sku,price\na,200\n", LIST("--list=de", "--force"));
    const char *dollars = "product_id,regular_price,currency\nb,1,USD\n";
    expect_refused(desk, dollars, "not in the list's currency");
    import(desk, 1, dollars, LIST("--list=de", "--force", "--dry-run"));
}

TEST(a_token_imports_into_its_lists_and_learns_nothing_of_others) {
    struct desk desk = start();
    list_set(desk.a, "staff", "'currency':'EUR','private':true");
    const char *csv = catalogue(12, "5");
    import(desk, 0, csv, LIST("--list=staff"));
    expect_contains(expect_status(api(desk.a, "POST", "/imports", .body = csv), 422)->body, "--list staff");

    import(desk, 4, csv, LIST("--list=staff", "--dry-run", "--token=" DE_TOKEN));
    import(desk, 0, csv, LIST("--dry-run", "--token=" DE_TOKEN));
    expect_status(api(desk.a, "POST", "/imports", .body = csv, .token = DE_TOKEN), 200);
    import(desk, 0, csv, LIST("--list=de", "--token=" ONLY_DE_TOKEN));
    expect_price(price_get_in(desk.a, "de", "p00001"), "5.00");
}
