#include "fuzz/fuzz.h"
#include "import/input.h"
#include "price/key.h"

static void drop_finding(G_GNUC_UNUSED struct import_report *report, G_GNUC_UNUSED enum finding finding,
                         G_GNUC_UNUSED unsigned line, const char *message) {
    must(*message);
}

static void check_products(struct input *input) {
    const char *previous = "";
    uint64_t faults = input->report->faults;
    for (size_t row = 0; row < input->rows->len;) {
        struct product product;
        input_take_product(input, &row, &product);
        must(!product_id_fault(product.id, strlen(product.id)) && strcmp(previous, product.id) < 0);
        must(!product.currency_hint.currency || money_fits(product.regular, product.currency_hint.currency));
        for (size_t i = 0; i < product.sales.count; i++)
            must(product.sales.items[i].starts_at < product.sales.items[i].ends_at);
        for (size_t i = 0; i < product.schedule.count; i++)
            must(product.schedule.items[i].starts_at >
                 (i ? product.schedule.items[i - 1].starts_at : input->now));
        previous = product.id;
    }
    must(input->report->faults == faults); // no conflict is left in the input
}

// The first byte chooses the flags, and a header that spares the fuzzer from finding one.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const headers[] = {"",
                                          "sku,price,x\n",
                                          "x;id;Preis;Aktionspreis;start;end;on sale\n",
                                          "product_id,regular_price,compare at price,version,PE,promo\n",
                                          "sku,price,valid from,valid to\n",
                                          "sku,price,sale price,sale name,sale start,valid from\n",
                                          "sku,sale price,sale name\n",
                                          "product_id,regular_price,scheduled_price,scheduled_starts_at\n"};
    if (size < 2)
        return 0;
    struct import_report report = {.add = drop_finding};
    struct import_options options = IMPORT_DEFAULTS;
    options.skip_bad_rows = data[0] & 4;
    options.delete_missing = data[0] & 8;
    options.encoding = data[0] >= 0xf0 ? "GB18030" : NULL;
    options.no_header = data[0] & 16;
    options.headings[ROLE_ID] = options.no_header ? "1" : NULL;
    options.headings[ROLE_PRICE] = options.no_header ? "2" : NULL;
    options.calendar.zone = g_time_zone_new_utc();
    must(import_options_set_list(
        &options, &(struct price_list){"default", .currency = currency_find("EUR", 3)}, &report));

    g_autoptr(GString) text = g_string_new(headers[(data[0] & 3) + (data[0] & 32 ? 4 : 0)]);
    g_string_append_len(text, (const char *)data + 1, (gssize)size - 1);
    FILE *file = fmemopen(text->str, text->len, "r");
    struct input input;
    if (input_read(&input, &options, file, "the file", &report))
        check_products(&input);
    input_clear(&input);
    fclose(file);
    import_options_clear(&options);
    return 0;
}
