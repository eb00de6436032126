/* Prices as JSON. */
#pragma once

#include "price/entry.h"
#include "price/json.h"

enum render_flags {
    RENDER_SALES = 1, /* and the scheduled prices; only in answers that need a token */
    RENDER_STALE = 2,
};

/* The price as it stands at `at`, in Unix milliseconds; null if it is absent. */
void render_price(GString *out, struct key key, const struct price *price, int64_t at,
                  enum render_flags flags);

/* The same for a copy that has a price, but faster. */
void render_entry(GString *out, const struct entry *entry, int64_t at, enum render_flags flags);

/* "product_id":...,"list":...,"old":...,"new":..., each as it stands at its time. */
void render_change(GString *out, struct key key, const struct price *before, const struct price *after,
                   int64_t before_at, int64_t at);

/* A JSON string, with any bytes that are not UTF-8 replaced; null for NULL. */
void render_text(GString *out, const char *text);

/* A comma, unless `out` ends where an array or an object opens. */
void render_comma(GString *out);
