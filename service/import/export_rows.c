#include "import/export_rows.h"

#include "base/json_fields.h"
#include "import/cell.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

void export_write_header(FILE *out, bool versions) {
    fprintf(out,
            "product_id,regular_price,currency,sale_price,sale_starts_at,sale_ends_at,sale_name,"
            "scheduled_price,scheduled_starts_at%s\n",
            versions ? ",version" : "");
}

/* Whether the import or a spreadsheet would take a sale's name for something else. */
static bool name_needs_guard(const char *name) {
    return *name && (*name == '-' || cell_is_blank(cell_of(name)));
}

/* `sale` and `scheduled` may be NULL. */
static void write_row(FILE *out, bool versions, const cJSON *price, const cJSON *sale,
                      const cJSON *scheduled) {
    const char *id = field_text(price, "product_id");
    g_autofree char *cell = g_strconcat(cell_id_needs_guard(cell_of(id)) ? "'" : "", id, NULL);
    if (cell[strcspn(cell, ",;|\" ")])
        csv_fwrite(out, cell, strlen(cell));
    else
        fputs(cell, out);
    const char *name = field_text(sale, "name");
    fprintf(out, ",%s,%s,%s,%s,%s,%s%s,%s,%s", field_text(price, "regular_price"),
            field_text(price, "currency"), field_text(sale, "price"), field_text(sale, "starts_at"),
            field_text(sale, "ends_at"), name_needs_guard(name) ? "'" : "", name,
            field_text(scheduled, "regular_price"), field_text(scheduled, "starts_at"));
    if (versions)
        fprintf(out, ",%" PRIu64, field_number(price, "version"));
    fputc('\n', out);
}

void export_write_rows(FILE *out, bool versions, const cJSON *price) {
    const cJSON *sale = cJSON_GetArrayItem(field_of(price, "sales"), 0);
    const cJSON *scheduled = cJSON_GetArrayItem(field_of(price, "scheduled"), 0);
    if (!sale && !scheduled)
        write_row(out, versions, price, NULL, NULL);
    for (; sale; sale = sale->next)
        write_row(out, versions, price, sale, NULL);
    for (; scheduled; scheduled = scheduled->next)
        write_row(out, versions, price, NULL, scheduled);
}
