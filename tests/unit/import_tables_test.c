// Random tables, saved as spreadsheets save them, are read exactly. Damaged ones are read exactly or refused.
#include "unit/import_input.h"

enum column { ID, NAME, PRICE, SALE, NOTE, SALE_NAME, START, COLUMNS };
enum damage { INTACT, OPEN_QUOTE, QUOTED_WORD, BARE_DELIMITER, LOST_CELL, CUT_OFF, DAMAGES };

struct table {
    GRand *random;
    char delimiter, mark;
    bool quotes_all, groups;
    int date_style;
    const char *line_end;
    enum column order[COLUMNS];
    GString *file;
};

static int below(struct table *table, int limit) {
    return g_rand_int_range(table->random, 0, limit);
}

static const char *random_text(struct table *table) {
    static const char *const pieces[] = {"pot", " ",       ", ", ";",    "\t", "|",
                                         "\"",  "9\" lid", "\n", "\r\n", "茶", "'"};
    const char *text = "";
    for (int left = below(table, 5); left > 0; left--)
        text = fmt("%s%sx", text, pieces[below(table, G_N_ELEMENTS(pieces))]);
    return text;
}

static const char *saved_amount(const struct table *table, int cents) {
    if (table->groups && cents >= 100000)
        return fmt("%d%c%03d%c%02d", cents / 100000, table->mark == '.' ? ',' : '.', cents / 100 % 1000,
                   table->mark, cents % 100);
    return fmt("%d%c%02d", cents / 100, table->mark, cents % 100);
}

static const char *saved_date(const struct table *table, int year, int day) {
    return LIST(fmt("%d-03-%d", year, day), fmt("%d.03.%d", day, year), fmt("03/%d/%d", day, year),
                fmt("%d-03-%d 00:00:00", year, day), fmt("Mar %d, %d", day, year))[table->date_style];
}

static const char *saved_cell(const struct table *table, const char *text) {
    if (!table->quotes_all && !strpbrk(text, fmt("%c\"\r\n", table->delimiter)))
        return text;
    g_autoptr(GString) doubled = g_string_new(text);
    g_string_replace(doubled, "\"", "\"\"", 0);
    return fmt("\"%s\"", doubled->str);
}

// `name`, unless NULL, is written as it is, and "" loses the cell.
static void append_row(struct table *table, const char *const cells[static COLUMNS], const char *name) {
    for (int i = 0; i < COLUMNS; i++) {
        bool raw = name && table->order[i] == NAME;
        if (raw && !*name)
            continue;
        g_string_append_printf(table->file, "%s%c", raw ? name : saved_cell(table, cells[table->order[i]]),
                               table->delimiter);
    }
    g_string_append(g_string_truncate(table->file, table->file->len - 1), table->line_end);
}

static struct table random_table(GRand *random, GString *file) {
    struct table table = {.random = random, .file = file};
    table.delimiter = ",;\t|"[below(&table, 4)];
    table.mark = ".,"[below(&table, 2)];
    table.quotes_all = below(&table, 4) == 0;
    table.groups = below(&table, 2);
    table.date_style = below(&table, 5);
    table.line_end = LIST("\n", "\r\n", "\r")[below(&table, 3)];
    for (int i = 0; i < COLUMNS; i++) {
        int other = below(&table, i + 1);
        table.order[i] = table.order[other];
        table.order[other] = (enum column)i;
    }
    g_string_assign(file, LIST("", "\ufeff", "Our prices\n\n")[below(&table, 3)]);
    append_row(&table, LIST("SKU", "Name", "Price", "Sale price", "Note", "Sale name", "Price valid from"),
               NULL);
    return table;
}

// Returns the products that the rows hold.
static const char *append_rows(struct table *table, enum damage damage) {
    const char *const names[DAMAGES] = {[OPEN_QUOTE] = "\"Red pot",
                                        [QUOTED_WORD] = "\"Red\" pot",
                                        [BARE_DELIMITER] = fmt("Set%c 6", table->delimiter),
                                        [LOST_CELL] = ""};
    const char *products = "";
    int rows = 3 + below(table, 6);
    int damaged = below(table, rows);
    for (int i = 0; i < rows; i++) {
        int price = 200 + below(table, 300000);
        int sale = i == 0 || below(table, 2) ? price / 2 : 0;
        const char *name = damage == OPEN_QUOTE && below(table, 2) ? "lid 9\"" : NULL;
        const char *sale_name =
            sale && (i == 0 || below(table, 2)) ? fmt("week-%d", 10 + below(table, 40)) : "";
        bool later = !sale && below(table, 2);
        int day = 13 + below(table, 16);
        append_row(
            table,
            LIST(fmt("0%d", i), random_text(table), saved_amount(table, price),
                 sale ? saved_amount(table, sale) : "", random_text(table), sale_name,
                 later || i == 0 || below(table, 2) ? saved_date(table, later ? 2090 : 2020, day) : ""),
            i == damaged ? names[damage] : name);
        products =
            fmt("%s%s0%d %s%d.%02d%s%s%s%s", products, i ? "|" : "", i, later ? "then " : "", price / 100,
                price % 100, later ? fmt("/2090-03-%dT00:00", day) : "",
                sale ? fmt(" %d.%02d//", sale / 100, sale % 100) : "", *sale_name ? "/" : "", sale_name);
    }
    return products;
}

// Cuts a few bytes off the last row. A cut just after a delimiter leaves a well-formed file, so it is
// avoided.
static void cut_off(struct table *table) {
    GString *file = table->file;
    g_string_truncate(file, file->len - strlen(table->line_end) - (size_t)below(table, 6));
    while (file->str[file->len - 1] == table->delimiter)
        g_string_truncate(file, file->len - 1);
}

static bool is_subset(const char *some, const char *all) {
    g_auto(GStrv) products = g_strsplit(some, "|", -1);
    for (char **product = products; *product; product++)
        if (!strstr(fmt("|%s|", all), fmt("|%s|", *product)))
            return false;
    return true;
}

TEST(a_table_is_read_exactly_or_refused) {
    GRand *random = seeded_random();
    g_autoptr(GString) file = g_string_new(NULL);
    for (int i = 0; i < 1500; i++) {
        size_t mark = scope_mark();
        enum damage damage = (enum damage)(i % DAMAGES);
        struct table table = random_table(random, file);
        const char *products = append_rows(&table, damage);
        if (damage == CUT_OFF)
            cut_off(&table);
        struct result result = read_file(file->str, UTC);
        bool may_refuse = damage != INTACT && damage != QUOTED_WORD;
        if (strcmp(result.products, products) != 0 &&
            !(may_refuse && strcmp(result.products, "refused") == 0))
            test_fail("%s\ngave %s\nnot  %s\n%s", file->str, result.products, products, result.findings);
        const char *rest = read_file(file->str, LIST("skip-bad-rows", "timezone=UTC")).products;
        if (strcmp(rest, "refused") != 0 && !is_subset(rest, products))
            test_fail("%s\nwith --skip-bad-rows gave %s\nnot a part of %s", file->str, rest, products);
        scope_release(mark);
    }
}
