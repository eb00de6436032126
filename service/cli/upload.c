#include "cli/upload.h"

enum { REQUESTS_AT_ONCE = 4 };

struct upload {
    struct remote *remote;
    struct import *import;
    const char *path;
    GString *body;
    struct progress progress;
    enum exit_code exit_code; /* of the latest call to `remote` */
};

static void show_progress(struct upload *upload) {
    if (upload->import->products_done > upload->progress.done)
        progress_add(&upload->progress, upload->import->products_done - upload->progress.done);
}

static bool next_part(void *context, struct exchange *exchange) {
    struct upload *upload = context;
    struct import_request request;
    bool more = import_next_request(upload->import, upload->body, &request);
    show_progress(upload);
    if (more)
        *exchange = (struct exchange){.method = "PATCH",
                                      .path = upload->path,
                                      .body = upload->body->str,
                                      .writes = upload->import->writing,
                                      .minimal = !request.needs_changes,
                                      .tag = request.part};
    return more;
}

static enum exit_code take_answer(void *context, struct exchange *exchange) {
    struct upload *upload = context;
    struct import *import = upload->import;
    import->wrote |= exchange->outcome_unknown;
    enum exit_code exit_code;
    if (exchange->status / 100 == 4 && import_take_refusal(import, exchange->tag, exchange->answer))
        exit_code =
            import->writing ? EXIT_CODE_REFUSED : EXIT_CODE_OK; /* a check goes on, to find them all */
    else if ((exit_code = remote_exit_code(upload->remote, exchange)) == EXIT_CODE_OK)
        import_take_answer(import, exchange->tag, exchange->answer);
    show_progress(upload);
    return exit_code;
}

static bool send_parts(void *context, struct import *import) {
    struct upload *upload = context;
    g_autoptr(GString) body = g_string_new(NULL);
    upload->body = body;
    upload->progress =
        (struct progress){.label = import->writing ? "Writing" : "Checking", .total = import->products};
    upload->exit_code =
        remote_run(upload->remote, &(struct pipeline){REQUESTS_AT_ONCE, next_part, take_answer, upload});
    progress_clear();
    return upload->exit_code == EXIT_CODE_OK;
}

static enum exit_code note_price(void *found, G_GNUC_UNUSED const cJSON *price) {
    *(bool *)found = true;
    return EXIT_CODE_OK;
}

static bool list_has_prices(void *context, bool *has_prices) {
    struct upload *upload = context;
    *has_prices = false;
    upload->exit_code = remote_each_item(upload->remote, "/prices", "prices", 1, note_price, has_prices);
    return upload->exit_code == EXIT_CODE_OK;
}

static enum exit_code exit_code_of(enum import_result result, const struct upload *upload) {
    return result == IMPORT_REFUSED ? EXIT_CODE_REFUSED : upload->exit_code;
}

enum exit_code upload_check(struct remote *remote, struct import *import) {
    struct upload upload = {.remote = remote, .import = import, .path = "/prices?dry_run=true"};
    struct import_transport transport = {list_has_prices, send_parts, &upload};
    return exit_code_of(import_check(import, &transport), &upload);
}

enum exit_code upload_write(struct remote *remote, struct import *import, const char *batch) {
    g_autofree char *path = g_strconcat("/prices?batch=", batch, NULL);
    struct upload upload = {.remote = remote, .import = import, .path = path};
    struct import_transport transport = {list_has_prices, send_parts, &upload};
    return exit_code_of(import_write(import, &transport), &upload);
}
