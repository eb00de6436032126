#include "support/instance.h"

#include <string.h>

#include "support/api.h"

static void release_instance(void *thing) {
    struct instance *instance = thing;
    if (scope_abandoned() || !instance->process->pid)
        return;
    proxy_heal(instance->mysql);
    if (instance->redis)
        proxy_heal(instance->redis);
    instance_stop(instance);
}

struct instance *instance_new(const struct db *db, const struct cache *cache, const char *const *options) {
    struct instance *instance = scope_alloc(sizeof *instance);
    instance->port = port_reserve();
    instance->url = fmt("http://127.0.0.1:%d", instance->port);
    instance->token = WRITE_TOKEN;
    instance->mysql = proxy_start(db->port);
    instance->redis = cache ? proxy_start(cache->port) : NULL;
    const char *tokens = "PRICED_TOKENS=tester:write:" WRITE_TOKEN ",viewer:read:" READ_TOKEN;
    instance->options = list_join(
        LIST(fmt("PRICED_LISTEN=127.0.0.1:%d", instance->port), tokens, "PRICED_CURRENCY=CNY",
             "PRICED_THREADS=2", "PRICED_PRELOAD=false",
             fmt("PRICED_MYSQL_URL=%s", db_url(db, proxy_port(instance->mysql))),
             cache ? fmt("PRICED_REDIS_URL=redis://127.0.0.1:%d", proxy_port(instance->redis)) : NULL),
        options);
    instance->process = process_new(fmt("priced on port %d", instance->port));
    return scope_own(instance, release_instance);
}

void instance_launch(struct instance *instance) {
    const char *const *argv = LIST(instance->binary ? instance->binary : priced_binary(), "serve");
    const char *const *environment = NULL;
    for (const char *const *option = instance->options; *option; option++) {
        const char *const **list = g_str_has_prefix(*option, "--") ? &argv : &environment;
        *list = list_join(*list, LIST(*option));
    }
    process_launch(instance->process, argv, environment, NULL);
}

static bool is_ready(struct instance *instance) {
    if (!process_running(instance->process))
        test_fail("%s exited with %d", instance->process->name, instance->process->status);
    return api(instance, "GET", "/readyz")->status == 200;
}

void instance_wait_ready(struct instance *instance) {
    eventually(is_ready(instance));
}

struct instance *instance_start(const struct db *db, const struct cache *cache, const char *const *options) {
    struct instance *instance = instance_new(db, cache, options);
    instance_restart(instance);
    return instance;
}

void instance_freeze(struct instance *instance) {
    process_signal(instance->process, SIGSTOP);
}

void instance_thaw(struct instance *instance) {
    process_signal(instance->process, SIGCONT);
}

static int finish(struct instance *instance) {
    struct outcome outcome = process_finish(instance->process);
    for (const char *const *secret = LIST(WRITE_TOKEN, READ_TOKEN, DB_PASSWORD); *secret; secret++)
        expect_lacks(outcome.err, *secret);
    return outcome.status;
}

void instance_kill(struct instance *instance) {
    expect(process_running(instance->process));
    process_signal(instance->process, SIGKILL);
    finish(instance);
}

void instance_stop(struct instance *instance) {
    instance_thaw(instance);
    process_signal(instance->process, SIGTERM);
    int status = finish(instance);
    if (status != 0)
        test_fail("%s exited with %d", instance->process->name, status);
}

void instance_restart(struct instance *instance) {
    if (instance->process->pid)
        instance_stop(instance);
    instance_launch(instance);
    instance_wait_ready(instance);
}

const char *instance_log(const struct instance *instance) {
    return file_text(instance->process->err_path);
}

const char *const *instance_client(const struct instance *instance) {
    return list_join(LIST(fmt("PRICED_URL=%s", instance->url), fmt("PRICED_TOKEN=%s", instance->token)),
                     NULL);
}

double instance_metric(const struct instance *instance, const char *series) {
    size_t mark = scope_mark();
    size_t name_length = strcspn(series, "{");
    const char *labels = series[name_length] ? series + name_length + 1 : "";
    labels = fmt("%.*s", (int)strcspn(labels, "}"), labels);
    const char *page = expect_status(api(instance, "GET", "/metrics"), 200)->body;
    double sum = 0;
    bool found = false;
    for (char **line = scope_own(g_strsplit(page, "\n", -1), (GDestroyNotify)g_strfreev); *line; line++) {
        const char *value = strrchr(*line, ' ');
        if (value && strcspn(*line, "{ ") == name_length && strncmp(*line, series, name_length) == 0 &&
            strstr(*line, labels)) {
            sum += g_ascii_strtod(value, NULL);
            found = true;
        }
    }
    if (!found)
        test_fail("/metrics has no %s", series);
    scope_release(mark);
    return sum;
}
