#include "base/clock.h"
#include "cli/command.h"
#include "import/cell.h"
#include "price/key.h"

#include <inttypes.h>
#include <string.h>

enum { IDS_PER_REQUEST = 250, DEFAULT_RATE = 2000, MISSING_SHOWN = 20 };

struct warm {
    char *file;
    gboolean all, pin, unpin;
    int rate;

    struct remote *remote;
    cJSON *waiting, *missing; /* arrays of ids */
    int waiting_count;
    uint64_t loaded;
    int64_t next_request_at; /* microseconds */
    struct progress progress;
};

static enum exit_code send_waiting(struct warm *warm) {
    if (warm->waiting_count == 0)
        return EXIT_CODE_OK;
    int64_t early = warm->next_request_at - clock_us();
    if (early > 0)
        g_usleep((gulong)early);
    if (warm->rate > 0)
        warm->next_request_at = clock_us() + (int64_t)warm->waiting_count * G_USEC_PER_SEC / warm->rate;

    g_autoptr(cJSON) request = cJSON_CreateObject();
    cJSON_AddItemToObject(request, "ids", warm->waiting);
    if (warm->pin || warm->unpin)
        cJSON_AddBoolToObject(request, "pin", warm->pin);
    g_autofree char *body = cJSON_PrintUnformatted(request);
    g_autoptr(cJSON) answer = NULL;
    enum exit_code exit_code = remote_call(
        warm->remote, (struct exchange){.method = "POST", .path = "/prices/warm", .body = body}, &answer);
    warm->loaded += field_number(answer, "loaded");
    for (cJSON *id; (id = cJSON_DetachItemFromArray(field_of(answer, "missing"), 0));)
        cJSON_AddItemToArray(warm->missing, id);
    progress_add(&warm->progress, (uint64_t)warm->waiting_count);
    warm->waiting = cJSON_CreateArray();
    warm->waiting_count = 0;
    return exit_code;
}

static enum exit_code add_id(struct warm *warm, const char *id) {
    cJSON_AddItemToArray(warm->waiting, cJSON_CreateString(id));
    int full = warm->rate > 0 ? MIN(warm->rate, IDS_PER_REQUEST) : IDS_PER_REQUEST;
    return ++warm->waiting_count == full ? send_waiting(warm) : EXIT_CODE_OK;
}

static enum exit_code add_listed(void *warm, const cJSON *price) {
    return add_id(warm, field_text(price, "product_id"));
}

static enum exit_code read_ids(const char *path, GPtrArray *ids) {
    g_autofree char *text = NULL;
    gsize size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &text, &size, &error))
        return terminal_fail(EXIT_CODE_REFUSED, "%s", error->message);
    enum exit_code exit_code = EXIT_CODE_OK;
    unsigned line = 1;
    for (const char *at = text, *end; at < text + size; at = end + 1, line++) {
        end = memchr(at, '\n', (size_t)(text + size - at));
        end = end ? end : text + size;
        struct cell cell = cell_trim((struct cell){at, (size_t)(end - at)});
        const char *fault = cell.length ? cell_parse_id(cell, &cell) : NULL;
        if (fault)
            exit_code = terminal_fail(EXIT_CODE_REFUSED, "%s, line %u: a product id %s", path, line, fault);
        else if (cell.length)
            g_ptr_array_add(ids, g_strndup(cell.text, cell.length));
    }
    return exit_code;
}

static enum exit_code add_named(struct warm *warm, char **operands) {
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    for (; *operands; operands++) {
        const char *fault = product_id_fault(*operands, strlen(*operands));
        if (fault)
            return terminal_fail(EXIT_CODE_REFUSED, "a product id %s", fault);
        g_ptr_array_add(ids, g_strdup(*operands));
    }
    enum exit_code exit_code = warm->file ? read_ids(warm->file, ids) : EXIT_CODE_OK;
    warm->progress.total = ids->len;
    for (size_t i = 0; i < ids->len && exit_code == EXIT_CODE_OK; i++)
        exit_code = add_id(warm, ids->pdata[i]);
    return exit_code;
}

static void report(const struct warm *warm, bool json) {
    if (json) {
        g_autoptr(cJSON) summary = cJSON_CreateObject();
        cJSON_AddNumberToObject(summary, "loaded", (double)warm->loaded);
        cJSON_AddItemToObject(summary, "missing", cJSON_Duplicate(warm->missing, true));
        answer_print(stdout, summary);
        return;
    }
    int missing = cJSON_GetArraySize(warm->missing);
    const char *pinned = warm->pin ? " and pinned" : "";
    printf("Loaded%s %" PRIu64 " price%s; %d without a price.\n", warm->unpin ? " and unpinned" : pinned,
           warm->loaded, terminal_plural(warm->loaded), missing);
    struct table *table = table_new("NO PRICE");
    for (int i = 0; i < MIN(missing, MISSING_SHOWN); i++)
        table_add(table, "%s", cJSON_GetStringValue(cJSON_GetArrayItem(warm->missing, i)));
    table_finish(table);
    if (missing > MISSING_SHOWN)
        printf("and %d more, which --json lists\n", missing - MISSING_SHOWN);
}

static enum exit_code warm_up(const struct command *command, void *flags) {
    struct warm *warm = flags;
    if ((command->operands[0] || warm->file) == (bool)warm->all)
        return terminal_fail(EXIT_CODE_USAGE, "name the products, as ids or with --file, or else give --all");
    if (warm->pin && warm->unpin)
        return terminal_fail(EXIT_CODE_USAGE, "give --pin or --unpin, not both");
    warm->remote = command->remote;
    warm->waiting = cJSON_CreateArray();
    warm->missing = cJSON_CreateArray();
    enum exit_code exit_code = warm->all
                                   ? remote_each_item(warm->remote, "/prices", "prices", 0, add_listed, warm)
                                   : add_named(warm, command->operands);
    if (exit_code == EXIT_CODE_OK)
        exit_code = send_waiting(warm);
    progress_clear();
    if (exit_code == EXIT_CODE_OK)
        report(warm, command->json);
    cJSON_Delete(warm->waiting);
    cJSON_Delete(warm->missing);
    return exit_code;
}

int warm_main(int argc, char **argv) {
    struct warm warm = {.rate = DEFAULT_RATE, .progress.label = "Warming"};
    const GOptionEntry flags[] = {
        FLAG_TEXT("file", &warm.file, "FILE", "Read ids from a file, one a line; - is standard input"),
        FLAG_SWITCH("all", &warm.all, "Every product of the list"),
        FLAG_SWITCH("pin", &warm.pin, "Keep them loaded on every instance, read or not"),
        FLAG_SWITCH("unpin", &warm.unpin, "Stop doing so"),
        FLAG_COUNT("rate", &warm.rate, "Products a second at most; 0 is no limit [2000]"),
        {0}};
    const struct usage usage = {.operands = "[ID...]",
                                .description = "Loads prices into the caches before shoppers ask for them.",
                                .most = G_MAXUINT,
                                .flags = flags,
                                .run = warm_up};
    return command_run(&usage, &warm, argc, argv);
}
