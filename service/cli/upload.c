#include "cli/upload.h"

#include "base/text.h"

/* The service takes 1,000 prices and 1 MiB. One product is far smaller than the margin. */
enum { PART_PRODUCTS = 1000, PART_BYTES = 1000 * 1000, REQUESTS_AT_ONCE = 4 };

struct part {
    size_t first_row;
    unsigned products;
    bool has_symbol; /* a sign such as $, which must fit the currency that the service assumes */
    bool unchanged;
};

struct pass {
    struct upload *upload;
    const char *path;
    bool writes;
    struct preview *preview;
    size_t next_part;
    GString *body;
    struct progress progress;
};

static void append_product(GString *out, const struct plan *plan, const struct product *product) {
    TEXT_APPEND(out, "{\"product_id\":");
    text_append_json(out, product->id);
    if (product->has_regular) {
        TEXT_APPEND(out, ",\"regular_price\":");
        money_append_json(out, product->regular, MONEY_DECIMALS);
    }
    if (product->currency_hint.currency) {
        TEXT_APPEND(out, ",\"currency\":");
        text_append_json(out, product->currency_hint.currency->code);
    }
    if (plan->sets_sales) {
        g_string_append_c(out, ',');
        sales_append_json(out, &product->sales, MONEY_DECIMALS);
    }
    g_string_append_c(out, '}');
}

void upload_init(struct upload *upload, struct remote *remote, struct plan *plan, const char *list) {
    *upload = (struct upload){.remote = remote,
                              .plan = plan,
                              .parts = g_array_new(FALSE, FALSE, sizeof(struct part)),
                              .self_reliant = true};
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(digest, (const guchar *)list, -1);
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t row = 0; row < plan->rows->len;) {
        struct part part = {.first_row = row};
        g_string_truncate(body, 0);
        for (; row < plan->rows->len && part.products < PART_PRODUCTS && body->len < PART_BYTES;
             part.products++) {
            struct product product;
            plan_take_product(plan, &row, &product);
            append_product(body, plan, &product);
            part.has_symbol |= product.currency_hint.symbol != NULL;
            upload->self_reliant &= product.has_regular && product.currency_hint.currency;
        }
        g_checksum_update(digest, (const guchar *)body->str, (gssize)body->len);
        g_array_append_val(upload->parts, part);
        upload->products += part.products;
    }
    upload->digest = g_strdup(g_checksum_get_string(digest));
}

void upload_clear(struct upload *upload) {
    g_array_unref(upload->parts);
    g_free(upload->digest);
}

static struct part *part_at(const struct pass *pass, size_t index) {
    return &g_array_index(pass->upload->parts, struct part, index);
}

static bool send_part(void *context, struct exchange *exchange) {
    struct pass *pass = context;
    struct upload *upload = pass->upload;
    for (; pass->next_part < upload->parts->len && part_at(pass, pass->next_part)->unchanged;
         pass->next_part++) {
        upload->tally.unchanged += part_at(pass, pass->next_part)->products;
        progress_add(&pass->progress, part_at(pass, pass->next_part)->products);
    }
    if (pass->next_part == upload->parts->len)
        return false;

    const struct part *part = part_at(pass, pass->next_part);
    g_string_assign(pass->body, "{\"prices\":[");
    for (size_t i = 0, row = part->first_row; i < part->products; i++) {
        struct product product;
        plan_take_product(upload->plan, &row, &product);
        append_product(pass->body, upload->plan, &product);
        g_string_append(pass->body, i + 1 < part->products ? "," : "]}");
    }
    *exchange = (struct exchange){.method = "PATCH",
                                  .path = pass->path,
                                  .body = pass->body->str,
                                  .writes = pass->writes,
                                  .minimal = pass->writes || !(pass->preview || part->has_symbol),
                                  .tag = pass->next_part++};
    return true;
}

/* The service words its advice for those who write JSON. */
static const char *explain(const cJSON *error) {
    const char *code = answer_text(error, "code");
    if (strcmp(code, "currency_required") == 0)
        return "neither the file nor the list has a currency for this new product; give --currency";
    if (strcmp(code, "sales_in_old_currency") == 0)
        return "it has sales in another currency; replace them with a sale_price column, which may be empty";
    return answer_text(error, "detail");
}

/* Turns the errors of a refused part into faults. False if they are not about its products. */
static bool blame_lines(struct plan *plan, const struct part *part, const cJSON *errors) {
    const cJSON *by_product[PART_PRODUCTS] = {0};
    const cJSON *error;
    cJSON_ArrayForEach(error, errors) {
        const char *pointer = answer_text(error, "pointer");
        if (!g_str_has_prefix(pointer, "/prices/"))
            return false;
        guint64 index = g_ascii_strtoull(pointer + strlen("/prices/"), NULL, 10);
        if (index >= part->products)
            return false;
        by_product[index] = error;
    }
    for (size_t i = 0, row = part->first_row; i < part->products; i++) {
        struct product product;
        plan_take_product(plan, &row, &product);
        if (by_product[i])
            plan_fault(plan, product.line, "\"%s\": %s", product.id, explain(by_product[i]));
    }
    return cJSON_GetArraySize(errors) > 0;
}

/* The changes come in the order of the part's products. */
static void check_symbols(struct plan *plan, const struct part *part, const cJSON *changes) {
    const cJSON *change = cJSON_GetArrayItem(changes, 0);
    for (size_t i = 0, row = part->first_row; i < part->products && change; i++) {
        struct product product;
        plan_take_product(plan, &row, &product);
        if (strcmp(product.id, answer_text(change, "product_id")) != 0)
            continue;
        const char *code = answer_text(answer_field(change, "new"), "currency");
        if (!currency_hint_merge(&product.currency_hint,
                                 (struct currency_hint){.currency = currency_find(code, strlen(code))}))
            plan_fault(plan, product.line, "the row is in %s, but \"%s\" would be in %s; give --currency",
                       currency_hint_name(product.currency_hint), product.id, code);
        change = change->next;
    }
}

static enum exit_code take_answer(void *context, struct exchange *exchange) {
    struct pass *pass = context;
    struct upload *upload = pass->upload;
    struct part *part = part_at(pass, exchange->tag);
    progress_add(&pass->progress, part->products);
    upload->wrote |= exchange->outcome_unknown;
    if (exchange->status / 100 == 4 &&
        blame_lines(upload->plan, part, answer_field(exchange->answer, "errors")))
        return pass->writes ? EXIT_CODE_REFUSED : EXIT_CODE_OK;
    enum exit_code exit_code = remote_judge(upload->remote, exchange);
    if (exit_code != EXIT_CODE_OK)
        return exit_code;

    upload->tally.created += answer_number(exchange->answer, "created");
    upload->tally.updated += answer_number(exchange->answer, "updated");
    upload->tally.unchanged += answer_number(exchange->answer, "unchanged");
    part->unchanged = answer_number(exchange->answer, "unchanged") == part->products;
    upload->wrote |= pass->writes;
    const cJSON *changes = answer_field(exchange->answer, "changes");
    if (part->has_symbol)
        check_symbols(upload->plan, part, changes);
    for (const cJSON *change = cJSON_GetArrayItem(changes, 0); change && pass->preview; change = change->next)
        preview_add(pass->preview, change);
    return EXIT_CODE_OK;
}

static enum exit_code run_pass(struct pass *pass) {
    g_autoptr(GString) body = g_string_new(NULL);
    pass->body = body;
    pass->progress.total = pass->upload->products;
    pass->upload->tally = (struct tally){0};
    enum exit_code exit_code =
        remote_run(pass->upload->remote, &(struct pipeline){REQUESTS_AT_ONCE, send_part, take_answer, pass});
    progress_clear();
    return exit_code;
}

enum exit_code upload_check(struct upload *upload, struct preview *preview) {
    return run_pass(&(struct pass){
        .upload = upload, .path = "/prices?dry_run=true", .preview = preview, .progress.label = "Checking"});
}

enum exit_code upload_write(struct upload *upload, const char *batch) {
    g_autofree char *path = g_strconcat("/prices?batch=", batch, NULL);
    return run_pass(
        &(struct pass){.upload = upload, .path = path, .writes = true, .progress.label = "Writing"});
}
