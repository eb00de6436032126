#include "support/cache.h"

#include <hiredis/hiredis.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/stack.h"

static const char *server_binary(void) {
    const char *folder = getenv("PRICED_TEST_REDIS_BIN");
    if (!folder)
        return "redis-server";
    const char *valkey = fmt("%s/valkey-server", folder);
    return access(valkey, X_OK) == 0 ? valkey : fmt("%s/redis-server", folder);
}

// Returns NULL if the server does not answer.
static redisReply *send_command(const struct cache *cache, const char *format, va_list arguments) {
    redisContext *context = redisConnect("127.0.0.1", cache->port);
    redisSetTimeout(context, (struct timeval){.tv_sec = PATIENCE_MS / 1000});
    if (!context->err && cache->password)
        freeReplyObject(redisCommand(context, "AUTH %s", cache->password));
    redisReply *reply = context->err ? NULL : redisvCommand(context, format, arguments);
    redisFree(context);
    return scope_own(reply, freeReplyObject);
}

static bool has_loaded(const struct cache *cache, ...) {
    va_list none;
    va_start(none, cache);
    const redisReply *reply = send_command(cache, "PING", none);
    va_end(none);
    return reply && !g_str_has_prefix(reply->str, "LOADING");
}

struct cache *cache_start(const char *const *options) {
    stack_must_be_own();
    struct cache *cache = scope_alloc(sizeof *cache);
    cache->port = port_reserve();
    cache->folder = temp_folder();
    const char *path = fmt("%s/redis.conf", cache->folder);
    const char *config = fmt("bind 127.0.0.1\nport %d\ndir \"%s\"\n", cache->port, cache->folder);
    if (!options || !g_strv_contains(options, "--sentinel"))
        config = fmt("%ssave \"\"\nrepl-diskless-sync-delay 0\n", config);
    cache->argv = list_join(LIST(server_binary(), path), NULL);
    for (; options && *options; options++) {
        if (g_str_has_prefix(*options, "--"))
            cache->argv = list_join(cache->argv, LIST(*options));
        else
            config = fmt("%s%s\n", config, *options);
    }
    expect(g_file_set_contents(path, config, -1, NULL));
    cache->process = process_new(fmt("Redis on port %d", cache->port));
    cache_restart(cache);
    return cache;
}

void cache_kill(struct cache *cache) {
    process_signal(cache->process, SIGKILL);
}

void cache_restart(struct cache *cache) {
    cache_kill(cache);
    process_launch(cache->process, cache->argv, NULL, NULL);
    eventually(has_loaded(cache) || !process_running(cache->process));
    if (!process_running(cache->process))
        test_fail("Redis did not start: %s", file_text(cache->process->out_path));
}

static const char *as_text(const redisReply *reply) {
    if (reply->type == REDIS_REPLY_INTEGER)
        return fmt("%lld", reply->integer);
    if (reply->type != REDIS_REPLY_ARRAY)
        return reply->str;
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < reply->elements; i++) {
        const char *line = as_text(reply->element[i]);
        g_string_append_printf(lines, "%s%s", i ? "\n" : "", line ? line : "");
    }
    return scope_own(g_string_free(lines, false), g_free);
}

const char *cache_command(const struct cache *cache, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const redisReply *reply = send_command(cache, format, arguments);
    va_end(arguments);
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        test_fail("Redis, asked %s: %s", format, reply ? reply->str : "no answer");
    return as_text(reply);
}

const char *cache_entry_key(const char *id) {
    return fmt("priced:{default:%s}", id);
}

const char *cache_lock_key(const char *id) {
    return fmt("%s:lock", cache_entry_key(id));
}

const char *cache_entry(const struct cache *cache, const char *id) {
    return cache_command(cache, "GET %s", cache_entry_key(id));
}
