#include "import/importer.h"

#include "base/random.h"
#include "import/check.h"
#include "import/parts.h"

#include <inttypes.h>

static uint64_t mix(uint64_t digest, uint64_t value) {
    digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

/* It only has to tell one file from the next, so it is made for speed. */
static uint64_t digest_of(const struct input *input, const char *list) {
    uint64_t digest = g_str_hash(list);
    for (size_t i = 0; i < input->rows->len; i++) {
        const struct input_row *row = &g_array_index(input->rows, struct input_row, i);
        const struct currency *currency = row->currency_hint.currency;
        digest = mix(mix(digest, g_str_hash(row->id)), row->regular ^ (uint64_t)row->starts_at);
        digest = mix(mix(digest, currency ? g_str_hash(currency->code) : 0), row->sale);
    }
    for (size_t i = 0; i < input->sales->len; i++) {
        const struct input_sale *sale = &g_array_index(input->sales, struct input_sale, i);
        digest = mix(digest, sale->name ? g_str_hash(sale->name) : 0);
        digest = mix(mix(mix(digest, sale->price), (uint64_t)sale->starts_at), (uint64_t)sale->ends_at);
    }
    return digest;
}

bool import_read(struct import *import, const struct import_options *options, FILE *file, const char *name,
                 struct import_report *report) {
    *import = (struct import){.options = options,
                              .deletes = g_array_new(FALSE, FALSE, sizeof(struct missing)),
                              .missing_ids = g_string_chunk_new(1 << 16),
                              .listed_plans = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .preview = options->dry_run ? preview_new((size_t)options->shown) : NULL,
                              .result = IMPORT_REFUSED};
    guards_init(&import->guards, options);
    if (!input_read(&import->input, options, file, name, report))
        return false;
    import->differs = g_new0(bool, import->input.rows->len);
    import->batch_prefix =
        g_strdup_printf("import-%012" PRIx64 "-", digest_of(&import->input, options->list.name) >> 16);
    return true;
}

void import_clear(struct import *import) {
    if (import->input.rows)
        input_clear(&import->input);
    guards_clear(&import->guards);
    g_free(import->batch_prefix);
    g_free(import->differs);
    g_hash_table_unref(import->listed_plans);
    g_array_unref(import->deletes);
    g_string_chunk_free(import->missing_ids);
    g_clear_pointer(&import->preview, preview_free);
}

/* A guard comes before a conflict, since skipping the conflicts would not get past it. */
static enum import_result conclude(struct import *import, bool answered) {
    struct import_report *report = import->input.report;
    uint64_t conflicts = import->options->skip_bad_rows ? 0 : import->conflicts;
    bool guarded = answered && guards_report(&import->guards, report);
    if (answered && conflicts)
        report_error(report,
                     "%" PRIu64 " of the products changed after the file was exported; export it again, or "
                     "import the others with --skip-bad-rows",
                     conflicts);
    if (!answered)
        return import->result = IMPORT_FAILED;
    if (report->faults > conflicts)
        return import->result = IMPORT_REFUSED;
    return import->result = guarded ? IMPORT_GUARDED : conflicts ? IMPORT_CONFLICT : IMPORT_OK;
}

enum import_result import_check(struct import *import, const struct import_transport *transport) {
    const struct input *input = &import->input;
    if (input->report->faults)
        return IMPORT_REFUSED;
    if (input->rows->len == 0 &&
        input->without_price + input->filtered + input->without_id + input->bad > 0) {
        report_error(input->report, "no %srow%s has %sa price; nothing was imported",
                     input->bad ? "good " : "", input->filtered ? " that --where picks" : "",
                     input->without_id ? "an id and " : "");
        return IMPORT_REFUSED;
    }
    return conclude(import, check_run(import, transport));
}

enum import_result import_write(struct import *import, const char *batch,
                                const struct import_transport *transport) {
    return conclude(import, parts_write(import, batch, transport));
}

char *import_new_batch_name(const struct import *import) {
    return g_strdup_printf("%s%08" PRIx32, import->batch_prefix, (uint32_t)random_id());
}

static void add_count(cJSON *summary, const char *name, uint64_t count) {
    cJSON_AddNumberToObject(summary, name, (double)count);
}

cJSON *import_summary(const struct import *import, const char *batch) {
    static const char *const results[] = {[IMPORT_OK] = "ok",
                                          [IMPORT_REFUSED] = "refused",
                                          [IMPORT_GUARDED] = "guarded",
                                          [IMPORT_CONFLICT] = "conflict",
                                          [IMPORT_FAILED] = "failed"};
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddItemToObject(summary, "batch", batch ? cJSON_CreateString(batch) : cJSON_CreateNull());
    cJSON_AddBoolToObject(summary, "dry_run", import->preview != NULL);
    add_count(summary, "created", import->tally.created);
    add_count(summary, "updated", import->tally.updated);
    add_count(summary, "unchanged", import->tally.unchanged);
    add_count(summary, "skipped", import->input.without_price);
    add_count(summary, "filtered", import->input.filtered);
    add_count(summary, "deleted", import->tally.deleted);
    add_count(summary, "kept", import->kept);
    add_count(summary, "without_id", import->input.without_id);
    add_count(summary, "not_in_list", import->not_in_list);
    add_count(summary, "bad", import->input.bad + import->refused);
    add_count(summary, "conflicts", import->conflicts);
    add_count(summary, "similar_ids", import->similar_ids);
    outlook_add_to_json(&import->outlook, summary);
    cJSON_AddStringToObject(summary, "list", import->options->list.name);
    cJSON_AddStringToObject(summary, "result", results[import->result]);
    if (guards_stop(&import->guards))
        cJSON_AddItemToObject(summary, "guards", guards_to_json(&import->guards, import->options->list.name));
    if (import->preview) {
        cJSON_AddItemToObject(summary, "changes",
                              preview_to_json(import->preview, import->options->list.name));
        cJSON_AddItemToObject(summary, "moves", preview_ranges_to_json(import->preview));
    }
    return summary;
}
