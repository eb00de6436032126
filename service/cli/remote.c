#include "cli/remote.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/random.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

enum { CONNECT_SECONDS = 10, FIRST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 10000, PAGE_SIZE = 1000 };

struct remote {
    struct remote_options options;
    char *base;  /* the URL without a final slash */
    char *shown; /* the same without a password */
    CURLM *multi;
    bool reached; /* a request has been sent, so the URL is right and a failed connection is worth a retry */
    bool found;   /* a request has succeeded, so the URL's path is right too */
};

/* One request, through all its attempts. */
struct transfer {
    CURL *curl; /* NULL: this place in the pipeline is free */
    struct curl_slist *headers;
    GString *received;
    struct exchange exchange;
    int retries;
    int64_t retry_at; /* 0 unless it is pausing */
};

struct remote *remote_new(const struct remote_options *options) {
    g_autoptr(GUri) uri = g_uri_parse(options->url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *const[]){"http", "https", NULL}, g_uri_get_scheme(uri)) ||
        g_uri_get_query(uri) || g_uri_get_fragment(uri)) {
        terminal_fail(EXIT_CODE_USAGE, "--url (PRICED_URL) must look like http://host:port or https://host");
        return NULL;
    }
    for (const char *at = options->token; at && *at; at++) {
        if (g_ascii_iscntrl(*at)) {
            terminal_fail(EXIT_CODE_USAGE, "the token must be one line, without control characters");
            return NULL;
        }
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){
        .options = *options,
        .base = g_strndup(options->url, strlen(options->url) - (g_str_has_suffix(options->url, "/") ? 1 : 0)),
        .shown = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO),
        .multi = curl_multi_init()};
    return remote;
}

void remote_free(struct remote *remote) {
    curl_multi_cleanup(remote->multi);
    curl_global_cleanup();
    g_free(remote->base);
    g_free(remote->shown);
    g_free(remote);
}

static size_t receive(char *bytes, size_t size, size_t count, void *received) {
    g_string_append_len(received, bytes, (gssize)(size * count));
    return size * count;
}

G_GNUC_PRINTF(2, 3) static void add_header(struct transfer *transfer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *header = g_strdup_vprintf(format, values);
    va_end(values);
    transfer->headers = curl_slist_append(transfer->headers, header);
}

static void add_parameter(GString *url, const char *name, const char *value) {
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, NULL, FALSE);
}

static void transfer_start(struct remote *remote, struct transfer *transfer) {
    const struct remote_options *options = &remote->options;
    struct exchange *exchange = &transfer->exchange;
    g_autoptr(GString) url = g_string_new(remote->base);
    g_string_append(url, exchange->path);
    add_parameter(url, "list", exchange->omit_list ? NULL : options->list);
    add_parameter(url, "reason", exchange->reason);
    add_parameter(url, "force", exchange->force ? "true" : NULL);
    if (options->token)
        add_header(transfer, "Authorization: Bearer %s", options->token);
    if (exchange->has_idempotency_key)
        add_header(transfer, "Idempotency-Key: %" PRIx64 "-%" PRIx64, random_id(), random_id());
    if (exchange->minimal)
        add_header(transfer, "Prefer: return=minimal");

    CURL *curl = transfer->curl = curl_easy_init();
    transfer->received = g_string_new(NULL);
    if (exchange->body) {
        add_header(transfer, "Content-Type: application/json");
        add_header(transfer, "Expect:");
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, exchange->body);
    }
    if (options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_URL, url->str);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L); /* ".." is a valid product id */
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "priced/" PRICED_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)options->timeout_seconds);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer->received);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_multi_add_handle(remote->multi, curl);
}

static void transfer_clear(struct transfer *transfer) {
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    g_string_free(transfer->received, TRUE);
    cJSON_Delete(transfer->exchange.answer);
    *transfer = (struct transfer){0};
}

/* A proxy's error page may have one of priced's statuses, but does not say whether a write was applied. */
static bool is_priced_problem(const cJSON *answer) {
    return g_str_has_prefix(field_text(answer, "type"), "urn:priced:problem:");
}

static void transfer_read_answer(struct transfer *transfer, CURLcode result) {
    struct exchange *exchange = &transfer->exchange;
    cJSON_Delete(exchange->answer);
    exchange->text = transfer->received->str;
    bool is_json = !exchange->wants_text || exchange->status != 200;
    exchange->answer = is_json ? cJSON_Parse(exchange->text) : NULL;
    if (result != CURLE_OK && !*exchange->error)
        g_strlcpy(exchange->error, curl_easy_strerror(result), sizeof exchange->error);
    if (is_json && exchange->status / 100 == 2 && exchange->status != 204 &&
        !cJSON_IsObject(exchange->answer)) {
        g_strlcpy(exchange->error, "the answer is not JSON; is that priced?", sizeof exchange->error);
        exchange->status = 0;
    }
}

static bool leaves_outcome_open(const struct exchange *exchange) {
    if (exchange->status == 503)
        return !is_priced_problem(exchange->answer);
    return exchange->status == 0 || exchange->status >= 500;
}

/* Records how an attempt ended. True if it has scheduled another. */
static bool transfer_end_attempt(struct remote *remote, struct transfer *transfer, CURLcode result) {
    struct exchange *exchange = &transfer->exchange;
    long status = 0;
    long sent = 0;
    curl_off_t asked_seconds = 0;
    if (result == CURLE_OK)
        curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transfer->curl, CURLINFO_REQUEST_SIZE, &sent);
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
    remote->reached |= sent > 0;
    remote->found |= status / 100 == 2;
    exchange->status = status;
    transfer_read_answer(transfer, result);
    exchange->outcome_unknown |= exchange->writes && sent > 0 && leaves_outcome_open(exchange);

    bool transient = status ? status == 429 || (status >= 502 && status <= 504) : remote->reached;
    if (!transient || transfer->retries >= remote->options.retries)
        return false;
    int64_t pause = MAX(backoff_ms((unsigned)transfer->retries, FIRST_PAUSE_MS, LONGEST_PAUSE_MS),
                        CLAMP(asked_seconds, 0, LONGEST_PAUSE_MS / 1000) * 1000);
    transfer->retry_at = clock_ms() + pause + random_up_to(FIRST_PAUSE_MS);
    transfer->retries++;
    g_string_truncate(transfer->received, 0);
    return true;
}

/* Hands over the finished requests. False if there were none. */
static bool collect(struct remote *remote, const struct pipeline *pipeline, enum exit_code *exit_code) {
    bool any = false;
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(remote->multi, &left));) {
        struct transfer *transfer;
        CURLcode result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        curl_multi_remove_handle(remote->multi, transfer->curl);
        if (*exit_code == EXIT_CODE_OK && transfer_end_attempt(remote, transfer, result))
            continue;
        /* After one failure, the others would only say the same. */
        if (*exit_code == EXIT_CODE_OK)
            *exit_code = pipeline->done(pipeline->context, &transfer->exchange);
        transfer_clear(transfer);
        any = true;
    }
    return any;
}

enum exit_code remote_run(struct remote *remote, const struct pipeline *pipeline) {
    enum { TICK_MS = 50 };
    g_autofree struct transfer *transfers = g_new0(struct transfer, pipeline->width);
    enum exit_code exit_code = EXIT_CODE_OK;
    for (bool more = true;;) {
        size_t busy = 0;
        for (struct transfer *transfer = transfers; transfer < transfers + pipeline->width; transfer++) {
            if (transfer->retry_at && exit_code != EXIT_CODE_OK) {
                transfer_clear(transfer);
            } else if (transfer->retry_at && transfer->retry_at <= clock_ms()) {
                transfer->retry_at = 0;
                curl_multi_add_handle(remote->multi, transfer->curl);
            } else if (!transfer->curl && more && exit_code == EXIT_CODE_OK) {
                more = pipeline->next(pipeline->context, &transfer->exchange);
                if (more)
                    transfer_start(remote, transfer);
            }
            busy += transfer->curl != NULL;
        }
        if (busy == 0)
            return exit_code;
        int running;
        curl_multi_perform(remote->multi, &running);
        if (!collect(remote, pipeline, &exit_code))
            curl_multi_poll(remote->multi, NULL, 0, TICK_MS, NULL);
    }
}

static enum exit_code exit_code_of(long status) {
    switch (status) {
    case 401:
    case 403:
        return EXIT_CODE_DENIED;
    case 404:
        return EXIT_CODE_NOT_FOUND;
    case 409:
    case 412:
        return EXIT_CODE_CONFLICT;
    default:
        return status / 100 == 4 && status != 429 ? EXIT_CODE_REFUSED : EXIT_CODE_UNAVAILABLE;
    }
}

/* The client sends only routes, parameters and fields that its own version has. A URL with a path may be
 * wrong. */
static bool is_from_older_service(const struct remote *remote, const struct exchange *exchange) {
    if (strcmp(field_text(exchange->answer, "code"), "route_not_found") == 0)
        return remote->found || !strchr(strstr(remote->base, "//") + 2, '/');
    const char *detail = field_text(exchange->answer, "detail");
    return g_str_has_prefix(detail, "This route has no query parameter") ||
           strstr(detail, "is unknown; the fields here are");
}

enum exit_code remote_exit_code(const struct remote *remote, const struct exchange *exchange) {
    if (exchange->status / 100 == 2)
        return EXIT_CODE_OK;
    enum exit_code exit_code = exit_code_of(exchange->status);
    const char *detail = field_text(exchange->answer, "detail");
    if (exchange->status == 0)
        terminal_fail(exit_code, "no answer from %s (--url, PRICED_URL): %s", remote->shown, exchange->error);
    else if (is_from_older_service(remote, exchange))
        exit_code = terminal_fail(EXIT_CODE_UNAVAILABLE,
                                  "the service at %s is older than this client, and cannot do this. Upgrade "
                                  "it, or use the client of its version",
                                  remote->shown);
    else if (is_priced_problem(exchange->answer) &&
             strcmp(field_text(exchange->answer, "code"), "route_not_found") != 0)
        terminal_fail(exit_code, "%s", detail);
    else /* From a proxy, or for a wrong URL, so a 404 does not mean that there is no price. */
        exit_code = terminal_fail(exit_code == EXIT_CODE_NOT_FOUND ? EXIT_CODE_UNAVAILABLE : exit_code,
                                  "%s answered with status %ld", remote->shown, exchange->status);

    const cJSON *errors = field_of(exchange->answer, "errors");
    const cJSON *error;
    cJSON_ArrayForEach(error, errors) {
        if (!strstr(detail, field_text(error, "detail")))
            terminal_note("  %s: %s", field_text(error, "pointer"), field_text(error, "detail"));
    }
    if (exit_code == EXIT_CODE_DENIED && !remote->options.token)
        terminal_note("Set PRICED_TOKEN, or give --token-file.");
    if (!exchange->outcome_unknown)
        return exit_code;
    terminal_note("The change may have been made. It is safe to run the command again.");
    return EXIT_CODE_UNFINISHED;
}

struct single {
    const struct remote *remote;
    struct exchange request;
    bool sent;
    cJSON *answer;
};

static bool send_single(void *context, struct exchange *exchange) {
    struct single *single = context;
    if (single->sent)
        return false;
    *exchange = single->request;
    single->sent = true;
    return true;
}

static enum exit_code keep_single(void *context, struct exchange *exchange) {
    struct single *single = context;
    enum exit_code exit_code = remote_exit_code(single->remote, exchange);
    single->answer = g_steal_pointer(&exchange->answer);
    return exit_code;
}

enum exit_code remote_call(struct remote *remote, struct exchange request, cJSON **answer) {
    struct single single = {.remote = remote, .request = request};
    enum exit_code exit_code = remote_run(remote, &(struct pipeline){1, send_single, keep_single, &single});
    *answer = single.answer;
    return exit_code;
}

enum exit_code remote_each_item(struct remote *remote, const char *path, const char *field, uint64_t limit,
                                enum exit_code (*each)(void *context, const cJSON *item), void *context) {
    g_autoptr(GString) after = g_string_new(NULL);
    for (uint64_t left = limit ? limit : UINT64_MAX;;) {
        g_autofree char *page_path =
            g_strdup_printf("%s?limit=%d%s", path, (int)MIN(left, PAGE_SIZE), after->str);
        g_autoptr(cJSON) page = NULL;
        enum exit_code exit_code =
            remote_call(remote, (struct exchange){.method = "GET", .path = page_path}, &page);
        const cJSON *items = field_of(page, field);
        for (const cJSON *item = items ? items->child : NULL; item && left && exit_code == EXIT_CODE_OK;
             item = item->next, left--)
            exit_code = each(context, item);
        if (exit_code != EXIT_CODE_OK || left == 0 || !field_is_true(page, "has_more"))
            return exit_code;
        g_string_assign(after, "&after=");
        g_string_append_uri_escaped(after, field_text(page, "next"), NULL, FALSE);
    }
}
