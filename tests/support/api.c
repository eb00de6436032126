#include "support/api.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

struct client {
    CURLM *multi; // owns the connections
    CURL *easy;
    struct curl_slist *headers;
    GString *body;
    struct reply reply;
    int64_t began_ms;
    atomic_bool sent, done, hung_up;
};

struct call {
    struct client *client;
    pthread_t thread;
    bool joined;
};

struct traffic {
    void (*step)(struct client *, void *);
    void *context;
    atomic_bool stopping;
    int count;
    struct runner {
        struct traffic *traffic;
        struct client *client;
        pthread_t thread;
    } runners[];
};

static void disconnect(struct client *client) {
    g_clear_pointer(&client->easy, curl_easy_cleanup);
    g_clear_pointer(&client->multi, curl_multi_cleanup);
}

static void release_client(void *thing) {
    struct client *client = thing;
    disconnect(client);
    curl_slist_free_all(client->headers);
    cJSON_Delete(client->reply.json);
    g_hash_table_unref(client->reply.headers);
    g_string_free(client->body, true);
}

struct client *client_new(void) {
    struct client *client = scope_alloc(sizeof *client);
    client->easy = curl_easy_init();
    client->multi = curl_multi_init();
    client->body = g_string_new(NULL);
    client->reply.headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return scope_own(client, release_client);
}

static size_t take_body(const char *bytes, size_t one, size_t size, void *body) {
    g_string_append_len(body, bytes, (gssize)(one * size));
    return size;
}

static size_t take_header(const char *line, size_t one, size_t size, void *headers) {
    const char *colon = memchr(line, ':', one * size);
    if (colon)
        g_hash_table_replace(headers, g_ascii_strdown(line, colon - line),
                             g_strstrip(g_strndup(colon + 1, size - (size_t)(colon + 1 - line))));
    return size;
}

static void set_headers(struct client *client, const char *token, const struct request *request) {
    curl_slist_free_all(client->headers);
    client->headers = curl_slist_append(NULL, "Expect:");
    if (token && *token) {
        g_autofree char *line = g_strconcat("Authorization: Bearer ", token, NULL);
        client->headers = curl_slist_append(client->headers, line);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(request->headers) && request->headers[i]; i++)
        client->headers = curl_slist_append(client->headers, request->headers[i]);
    curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, client->headers);
}

// libcurl copies everything, so the request need not outlive this.
static void prepare(struct client *client, const struct instance *instance, const struct request *request) {
    CURL *easy = client->easy;
    g_autofree char *url = g_strconcat(instance->url, request->path, NULL);
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)(request->timeout_ms ? request->timeout_ms : PATIENCE_MS));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)g_str_equal(request->method, "HEAD"));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, g_string_truncate(client->body, 0));
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, client->reply.headers);
    if (instance->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, instance->ca_file);
    if (request->body) {
        size_t size = request->body_size ? request->body_size : strlen(request->body);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)size);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    set_headers(client, request->token ? request->token : instance->token, request);
    g_hash_table_remove_all(client->reply.headers);
    g_clear_pointer(&client->reply.json, cJSON_Delete);
    client->began_ms = now_ms();
}

static CURLcode transfer(struct client *client) {
    while (!client->hung_up) {
        int count = 0;
        curl_multi_perform(client->multi, &count);
        const CURLMsg *message = curl_multi_info_read(client->multi, &count);
        if (message)
            return message->data.result;
        long sent = 0;
        curl_easy_getinfo(client->easy, CURLINFO_REQUEST_SIZE, &sent);
        client->sent = sent > 0;
        curl_multi_poll(client->multi, NULL, 0, 1000, NULL);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

static void *perform(void *argument) {
    struct client *client = argument;
    curl_multi_add_handle(client->multi, client->easy);
    CURLcode result = transfer(client);
    long status = 0;
    if (result == CURLE_OK)
        curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
    else
        g_string_assign(client->body, curl_easy_strerror(result));
    curl_multi_remove_handle(client->multi, client->easy);
    struct reply *reply = &client->reply;
    reply->status = (int)status;
    reply->body = client->body->str;
    reply->body_size = client->body->len;
    reply->json = cJSON_ParseWithOpts(reply->body, NULL, true);
    reply->elapsed_ms = now_ms() - client->began_ms;
    client->done = true;
    return reply;
}

struct reply *client_call(struct client *client, const struct instance *instance,
                          const struct request *request) {
    prepare(client, instance, request);
    return perform(client);
}

struct reply *api_call(const struct instance *instance, const struct request *request) {
    struct client *client = client_new();
    struct reply *reply = client_call(client, instance, request);
    disconnect(client);
    return reply;
}

struct call *call_begin(const struct instance *instance, const struct request *request) {
    struct call *call = scope_alloc(sizeof *call);
    call->client = client_new();
    prepare(call->client, instance, request);
    expect(pthread_create(&call->thread, NULL, perform, call->client) == 0);
    scope_own(call, (GDestroyNotify)call_hang_up);
    while (!call->client->sent && !call->client->done)
        g_usleep(50);
    return call;
}

bool call_done(const struct call *call) {
    return call->client->done;
}

struct reply *call_finish(struct call *call) {
    if (!call->joined)
        pthread_join(call->thread, NULL);
    call->joined = true;
    disconnect(call->client);
    return &call->client->reply;
}

void call_hang_up(struct call *call) {
    call->client->hung_up = true;
    if (!call->joined)
        curl_multi_wakeup(call->client->multi);
    call_finish(call);
}

static void *run_steps(void *argument) {
    const struct runner *runner = argument;
    while (!runner->traffic->stopping)
        runner->traffic->step(runner->client, runner->traffic->context);
    return NULL;
}

struct traffic *traffic_start(int threads, void (*step)(struct client *, void *context), void *context) {
    struct traffic *traffic = scope_alloc(sizeof *traffic + (size_t)threads * sizeof(struct runner));
    traffic->step = step;
    traffic->context = context;
    for (; traffic->count < threads; traffic->count++) {
        struct runner *runner = &traffic->runners[traffic->count];
        *runner = (struct runner){.traffic = traffic, .client = client_new()};
        expect(pthread_create(&runner->thread, NULL, run_steps, runner) == 0);
    }
    return scope_own(traffic, (GDestroyNotify)traffic_stop);
}

void traffic_stop(struct traffic *traffic) {
    traffic->stopping = true;
    while (traffic->count > 0) {
        struct runner *runner = &traffic->runners[--traffic->count];
        pthread_join(runner->thread, NULL);
        disconnect(runner->client);
    }
}

int raw_send(const struct instance *instance, const char *bytes) {
    int fd = scope_own_fd(port_connect(instance->port));
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    expect(send(fd, bytes, strlen(bytes), 0) > 0);
    return fd;
}

const char *raw_receive(int socket) {
    GString *all = g_string_new(NULL);
    char chunk[4096];
    for (ssize_t size; (size = recv(socket, chunk, sizeof chunk, 0)) > 0;)
        g_string_append_len(all, chunk, size);
    return scope_own(g_string_free(all, false), g_free);
}

const char *reply_header(const struct reply *reply, const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(reply->headers, lower);
}

const cJSON *reply_at(const struct reply *reply, const char *pointer) {
    const cJSON *value = reply->json;
    g_auto(GStrv) steps = g_strsplit(pointer + (*pointer == '/'), "/", -1);
    for (char **step = steps; value && *step; step++)
        value = cJSON_IsArray(value) ? cJSON_GetArrayItem(value, (int)g_ascii_strtoll(*step, NULL, 10))
                                     : cJSON_GetObjectItemCaseSensitive(value, *step);
    return value;
}

const char *reply_text(const struct reply *reply, const char *pointer) {
    const cJSON *value = reply_at(reply, pointer);
    if (!value || cJSON_IsString(value))
        return cJSON_GetStringValue(value);
    if (cJSON_IsNumber(value))
        return fmt("%.17g", value->valuedouble); // cJSON would round a version of 16 digits
    return scope_own(cJSON_PrintUnformatted(value), cJSON_free);
}

int64_t reply_number(const struct reply *reply, const char *pointer) {
    const cJSON *value = reply_at(reply, pointer);
    if (!value || !cJSON_IsNumber(value))
        test_fail("no number at %s in %d %.2000s", pointer, reply->status, reply->body);
    return (int64_t)value->valuedouble;
}

int reply_count(const struct reply *reply, const char *pointer) {
    const cJSON *value = reply_at(reply, pointer);
    if (!cJSON_IsArray(value))
        test_fail("no array at %s in %d %.2000s", pointer, reply->status, reply->body);
    return cJSON_GetArraySize(value);
}

const char *reply_source(const struct reply *reply) {
    const char *status = reply_header(reply, "Cache-Status");
    if (!status)
        return "";
    if (g_str_has_prefix(status, "priced; hit; detail="))
        return strchr(status, '=') + 1;
    return g_str_has_prefix(status, "priced; fwd=miss") ? "miss" : status;
}

struct reply *expect_reply_at(const char *file, int line, struct reply *reply, int status,
                              const char *pointer, const char *text) {
    if (status >= 0 && reply->status != status)
        test_fail_at(file, line, "expected status %d, got %d %.2000s", status, reply->status, reply->body);
    if (pointer && g_strcmp0(reply_text(reply, pointer), text) != 0)
        test_fail_at(file, line, "expected %s to be %s in %d %.2000s", pointer, text ? text : "absent",
                     reply->status, reply->body);
    return reply;
}

struct reply *expect_success_at(const char *file, int line, struct reply *reply) {
    return expect_reply_at(file, line, reply, reply->status / 100 == 2 ? reply->status : 200, NULL, NULL);
}

const char *price_path(const char *id) {
    g_autofree char *escaped = g_uri_escape_string(id, NULL, false);
    return fmt("/products/%s/price", escaped);
}

const char *price_body(const char *price) {
    return fmt("{\"price\":\"%s\"}", price);
}

const char *large_bulk_body(const char *price) {
    g_autoptr(GString) items = g_string_new(NULL);
    for (int id = 0; id < 1000; id++)
        g_string_append_printf(items, ",{\"product_id\":\"%0100d\",\"price\":\"%s\"}", id, price);
    return fmt("{\"prices\":[%s]}", items->str + 1);
}
