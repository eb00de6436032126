// The comparison of a file with a list, against a list in memory that counts what is read.
#include "import/importer.h"
#include "support/test.h"

struct list {
    struct import_report report; // first, so that add_finding() can reach the rest
    GTree *ids;                  // as keys
    const char *notes;
    size_t pages, lines;
};

static void add_finding(struct import_report *report, enum finding finding, G_GNUC_UNUSED unsigned line,
                        const char *message) {
    struct list *list = (struct list *)report;
    assert_int_equal(finding, FINDING_NOTE);
    list->notes = fmt("%s%s\n", list->notes, message);
}

static struct list list_new(void) {
    return (struct list){.report.add = add_finding,
                         .ids = scope_own(g_tree_new((GCompareFunc)strcmp), (GDestroyNotify)g_tree_unref),
                         .notes = ""};
}

static void list_add(struct list *list, const char *id) {
    g_tree_insert(list->ids, (char *)id, NULL);
}

// Every price is 10 EUR. The pages are read last to first, since any order is allowed.
static bool read_pages(void *context, const struct import_page *pages, size_t count) {
    struct list *list = context;
    const struct price price = {currency_find("EUR", 3), 100000, "", 1, 0};
    while (count-- > 0) {
        const struct import_page *page = &pages[count];
        expect(page->limit >= 1 && page->limit <= IMPORT_PAGE_MOST && g_utf8_validate(page->after, -1, NULL));
        list->pages++;
        GTreeNode *node = g_tree_upper_bound(list->ids, page->after);
        for (unsigned i = 0; node && i < page->limit; node = g_tree_node_next(node), i++, list->lines++)
            page->take(page->context, g_tree_node_key(node), &price, false);
    }
    return true;
}

// Only the counts of what it returns can be used.
static struct import check(struct list *list, const char *csv, bool delete_missing) {
    struct import_options options = IMPORT_DEFAULTS;
    options.delete_missing = options.force = delete_missing;
    expect(import_options_parse(&options, &list->report));
    expect(import_options_set_list(&options, &(struct price_list){"de", .currency = currency_find("EUR", 3)},
                                   &list->report));
    FILE *file = fmemopen((char *)csv, strlen(csv), "r");
    struct import import;
    expect(import_read(&import, &options, file, "the file", &list->report));
    fclose(file);
    list->pages = list->lines = 0;
    list->notes = "";
    assert_int_equal(import_check(&import, &(struct import_transport){.read = read_pages, .context = list}),
                     IMPORT_OK);
    import_clear(&import);
    import_options_clear(&options);
    return import;
}

TEST(each_product_is_compared_once_however_the_file_and_the_list_overlap) {
    static const double shares[] = {0, 0.0005, 0.01, 0.5, 1};
    GRand *random = seeded_random();
    for (size_t round = 0; round < 2 * 5 * 5; round++) {
        size_t mark = scope_mark();
        bool deletes = round % 2;
        struct list list = list_new();
        struct import_tally wanted = {0};
        g_autoptr(GString) csv = g_string_new("sku,price\n");
        for (int n = 0; n < 45000; n++) {
            bool listed = g_rand_double(random) < shares[round / 2 % 5];
            bool in_file = g_rand_double(random) < shares[round / 10];
            bool same = g_rand_boolean(random);
            if (listed)
                list_add(&list, fmt("p%d", n));
            for (int rows = in_file ? g_rand_int_range(random, 1, 3) : 0; rows > 0; rows--)
                g_string_append_printf(csv, "p%d,%d\n", n, same ? 10 : 11);
            wanted.created += in_file && !listed;
            wanted.updated += in_file && listed && !same;
            wanted.unchanged += in_file && listed && same;
            wanted.deleted += !in_file && listed && deletes;
        }
        struct import_tally found = check(&list, csv->str, deletes).tally;
        assert_memory_equal(&found, &wanted, sizeof found);
        scope_release(mark);
    }
}

static struct list long_list(void) {
    struct list list = list_new();
    for (int n = 0; n < 100000; n++)
        list_add(&list, fmt("SKU-%d", n));
    return list;
}

TEST(a_small_file_reads_little_of_a_long_list_and_a_full_one_reads_it_once) {
    struct list list = long_list();
    struct import small = check(&list, "sku,price\nSKU-17,10\nSKU-5,11\nSKU-99999,10\nSKU-5x,1\n", false);
    expect(small.tally.unchanged == 2 && small.tally.updated == 1 && small.tally.created == 1);
    assert_in_range(list.lines, 3, 2000);

    g_autoptr(GString) csv = g_string_new("sku,price\n");
    for (int n = 0; n < 1000; n++)
        g_string_append_printf(csv, "SKU-55555-%d,10\n", n);
    assert_int_equal(check(&list, csv->str, false).tally.created, 1000);
    assert_in_range(list.lines, 1, 5000);

    g_string_assign(csv, "sku,price\n");
    for (int n = 1; n <= 100000; n++)
        g_string_append_printf(csv, "SKU-%d,10\n", n);
    assert_int_equal(check(&list, csv->str, false).tally.unchanged, 99999);
    assert_in_range(list.lines, 100000, 105000);
    assert_in_range(list.pages, 5, 8);
}

TEST(an_id_in_another_case_or_with_spaces_is_found_anywhere_in_a_long_list) {
    struct list list = long_list();
    for (int n = 0; n < 1000; n++)
        for (const char *const *start = LIST(" ", "Sk", "aB", "sKu-", "z"); *start; start++)
            list_add(&list, fmt("%s%d", *start, n));
    for (const char *const *id = LIST(" zebra", "SKU-7x  ", "ÄRMEL", "sKu-500y"); *id; id++)
        list_add(&list, *id);
    const char *const *pairs = LIST("sku-54321", "SKU-54321", "AB999", "aB999", "Zebra", " zebra", "SKU-7x",
                                    "SKU-7x  ", "ärmel", "ÄRMEL", "SKU-500Y", "sKu-500y", "Z77", "z77");
    for (; *pairs; pairs += 2) {
        assert_int_equal(check(&list, fmt("sku,price\n%s,5\nother,5\n", pairs[0]), false).similar_ids, 1);
        expect_contains(list.notes, fmt("\"%s\" is not in the list, but \"%s\" is", pairs[0], pairs[1]));
    }
    assert_int_equal(check(&list, "sku,price\nsku-54321,5\nSKU-54321,10\n", false).similar_ids, 0);
}
