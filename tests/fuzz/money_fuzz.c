#include "fuzz/fuzz.h"
#include "price/money.h"

#include <math.h>

static void check(const char *text, money amount) {
    double approximate = g_ascii_strtod(text, NULL) * 10000;
    must(fabs((double)amount - approximate) <= approximate * 1e-12);
    g_autoptr(GString) written = g_string_new(NULL);
    money_append(written, amount, MONEY_DECIMALS);
    money again;
    must(money_parse(written->str, written->len, &again) == MONEY_OK && again == amount);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = terminated(data, size);
    money amount;
    if (money_parse((const char *)data, size, &amount) == MONEY_OK)
        check(text, amount);
    // An exponent reaches it only after the JSON checks, which let no space through.
    if (money_parse_number(text, &amount) == MONEY_OK && !strpbrk(text, " \t\n\v\f\r"))
        check(text, amount);
    return 0;
}
