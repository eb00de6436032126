// The importer as a library: a buffer in, findings out.
#include "import/importer.h"
#include "support/test.h"

struct run {
    struct import_report report; // first, so that add_finding() can reach the rest
    const char *findings;
    struct import_options options;
    struct import import;
};

static void add_finding(struct import_report *report, enum finding finding, unsigned line,
                        const char *message) {
    static const char *const kinds[] = {
        [FINDING_NOTE] = "note", [FINDING_FAULT] = "fault", [FINDING_ERROR] = "error"};
    struct run *run = (struct run *)report;
    run->findings = fmt("%s%s %u: %s\n", run->findings, kinds[finding], line, message);
}

static void start(struct run *run) {
    *run = (struct run){.report.add = add_finding, .findings = "", .options = IMPORT_DEFAULTS};
}

static void set_text(struct run *run, const char *name, const char *value) {
    const struct import_option *option = import_option_table;
    while (strcmp(option->name, name) != 0)
        option++;
    G_STRUCT_MEMBER(const char *, &run->options, option->offset) = value;
}

static bool read_buffer(struct run *run, const char *csv) {
    expect(import_options_parse(&run->options, &run->report));
    expect(import_options_set_list(
        &run->options, &(struct price_list){"de", .currency = currency_find("EUR", 3)}, &run->report));
    FILE *file = fmemopen((char *)csv, strlen(csv), "r");
    bool readable = import_read(&run->import, &run->options, file, "the upload", &run->report);
    fclose(file);
    return readable;
}

TEST(a_buffer_is_read_with_options_set_by_name) {
    struct run run;
    start(&run);
    set_text(&run, "id-column", "Nr");
    set_text(&run, "decimal-mark", "comma");
    set_text(&run, "encoding", "windows-1252");
    expect(read_buffer(&run, "Nr;Preis\n\xe9;1.299\n"));
    expect_text(run.findings, "note 0: Reading \"Nr\" as the id, \"Preis\" as the price.\n");

    size_t row = 0;
    struct product product;
    input_take_product(&run.import.input, &row, &product);
    expect_text(product.id, "é");
    assert_int_equal(product.regular, 12990000);
    expect_text(product.currency_hint.currency->code, "EUR");
    assert_int_equal(row, run.import.input.rows->len);
    import_clear(&run.import);
}

TEST(faults_reach_the_report_with_their_lines_and_nothing_is_sent) {
    struct run run;
    start(&run);
    expect(read_buffer(&run, "sku,price\na,1\nb,free\na,2\n"));
    expect_contains(run.findings, "fault 3: the price \"free\" is not an amount\n");
    expect_contains(run.findings, "fault 4: \"a\" of line 2 gets a second, different price");
    assert_int_equal(run.report.faults, 2);
    assert_int_equal(import_check(&run.import, &(struct import_transport){0}), IMPORT_REFUSED);
    import_clear(&run.import);
}

TEST(a_bad_option_or_an_unreadable_file_is_an_error) {
    struct run run;
    start(&run);
    set_text(&run, "date-order", "ymd");
    expect(!import_options_parse(&run.options, &run.report));
    expect_text(run.findings, "error 0: --date-order takes dmy or mdy\n");

    start(&run);
    expect(!read_buffer(&run, "sku,price\na,1\n\"b,2\nc,3\n"));
    expect_contains(run.findings, "error 3: a cell opens a quote");
    import_clear(&run.import);
}
