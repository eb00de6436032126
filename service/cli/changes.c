#include "cli/changes.h"

#include <string.h>

struct changes {
    struct table *table; /* NULL for JSON */
    bool of_batch;
    uint64_t shown;
};

static enum exit_code show_change(void *context, const cJSON *change) {
    struct changes *changes = context;
    struct table *table = changes->table;
    changes->shown++;
    if (!table) {
        answer_print(stdout, change);
        return EXIT_CODE_OK;
    }
    /* When a sale starts, the plan stays the same and only the charge changes. */
    char *(*describe)(const cJSON *) = strcmp(field_text(change, "source"), "schedule") == 0
                                           ? answer_describe_charge
                                           : answer_describe_price;
    g_autofree char *before = describe(field_of(change, "old"));
    g_autofree char *after = describe(field_of(change, "new"));
    const char *const cells[] = {field_text(change, "changed_at"),
                                 before,
                                 after,
                                 field_text(change, "actor"),
                                 field_text(change, "source"),
                                 field_text(change, changes->of_batch ? "list" : "batch"),
                                 field_is_true(change, "forced") ? "yes" : "",
                                 field_text(change, "reason")};
    if (changes->of_batch)
        table_add(table, "%s", field_text(change, "product_id"));
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add(table, "%s", cells[i]);
    return EXIT_CODE_OK;
}

enum exit_code changes_show(const struct command *command, const char *path, uint64_t limit, bool of_batch,
                            uint64_t *shown) {
    const char *headings = of_batch ? "PRODUCT\tWHEN\tOLD\tNEW\tWHO\tSOURCE\tLIST\tFORCED\tREASON"
                                    : "WHEN\tOLD\tNEW\tWHO\tSOURCE\tBATCH\tFORCED\tREASON";
    struct changes changes = {command->json ? NULL : table_new(headings), of_batch, 0};
    enum exit_code exit_code =
        remote_each_item(command->remote, path, "changes", limit, show_change, &changes);
    if (changes.table)
        table_finish(changes.table);
    *shown = changes.shown;
    return exit_code;
}
