#pragma once

#include <stddef.h>

/* Currencies are constants: compare them by pointer. */
struct currency {
    char code[4];
    unsigned decimals;
};

/* Takes any letter case. NULL if ISO 4217 gives no minor units for the code. */
const struct currency *currency_find(const char *code, size_t length);
