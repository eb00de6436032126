#include "fuzz/fuzz.h"
#include "import/cell.h"
#include "import/datetime.h"
#include "price/key.h"

static void check_id(struct cell cell) {
    struct cell id;
    if (!cell_parse_id(cell, &id))
        must(!product_id_fault(id.text, id.length));
    if (product_id_fault(cell.text, cell.length))
        return;
    // Whatever id an export writes comes back.
    g_autoptr(GString) exported = g_string_new(cell_id_needs_guard(cell) ? "'" : "");
    g_string_append_len(exported, cell.text, (gssize)cell.length);
    must(!cell_parse_id(cell_of(exported->str), &id));
    must(id.length == cell.length && memcmp(id.text, cell.text, id.length) == 0);
}

static void check_amount(struct cell cell) {
    struct amount amount;
    if (cell_parse_amount(cell, &amount))
        return;
    must(amount.value < 10000000000000000000U);
    // No way of writing numbers changes a plain one, unless the parser says that it is ambiguous.
    money plain;
    if (!amount.ambiguous && money_parse(cell.text, cell.length, &plain) == MONEY_OK)
        must(amount.value == plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cell cell = {(const char *)data, size};
    check_id(cell);
    check_amount(cell);

    g_autofree char *text = terminated(data, size);
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset(8 * 3600);
    struct calendar calendar = {zone, (enum date_order)(size % 3), size % 5 == 0};
    int64_t moment;
    if (!datetime_parse(text, &calendar, size % 2, &moment))
        must(moment >= 0);
    datetime_parse_period(text, &calendar, &moment, &moment);
    return 0;
}
