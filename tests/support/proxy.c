// One thread accepts, and each connection has a thread for each direction. `lock` guards everything.
#include "support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/process.h"

enum { CHUNK_BYTES = 65536, LONGEST_TEXT = 256 };
enum tap_kind { COUNT, HOLD_REQUEST, HOLD_REPLY, HOLD_FROM_SERVER };
enum tap_state { ARMED, MATCHED, RELEASED, DROPPED };

struct tap {
    struct proxy *proxy;
    enum tap_kind kind;
    enum tap_state state;
    int count;
    char text[LONGEST_TEXT];
};

struct flow {
    struct link *link;
    bool to_server;
    int from, to;
    pthread_t thread;
    GString *window; // the latest chunk, after enough of the one before to find a text that spans both
};

struct link {
    struct proxy *proxy;
    struct flow up, down;
    int flows_running;
    bool cut, subscribed, forgotten;
    int64_t used_at;
    struct tap *awaits_reply;
};

struct proxy {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t acceptor;
    int listener, port, target_port, delay_ms, idle_limit_ms;
    enum proxy_mode mode;
    char *dropped_messages;
    char rewritten[LONGEST_TEXT], rewriting[LONGEST_TEXT];
    GPtrArray *taps, *links;
};

// For `with_lock(proxy) statement;`, which also wakes every waiter.
#define with_lock(proxy)                                         \
    for (int once_ = !pthread_mutex_lock(&(proxy)->lock); once_; \
         once_ = 0, pthread_cond_broadcast(&(proxy)->changed), pthread_mutex_unlock(&(proxy)->lock))

static void cut_link(struct link *link) {
    link->cut = true;
    if (link->flows_running == 0)
        return;
    shutdown(link->up.from, SHUT_RDWR);
    shutdown(link->down.from, SHUT_RDWR);
}

// Counts the occurrences that end within the newest `fresh` bytes.
static int occurrences(const GString *window, size_t fresh, const char *text) {
    size_t length = strlen(text);
    if (length == 0)
        return 1;
    const char *end = window->str + window->len;
    const char *at = end - MIN(window->len, fresh + length - 1);
    int count = 0;
    for (; (at = memmem(at, (size_t)(end - at), text, length)); at += length)
        count++;
    return count;
}

// Shows a chunk to the taps. Returns the one that holds it, if any.
static struct tap *inspect(struct flow *flow, const char *chunk, size_t size) {
    struct link *link = flow->link;
    if (flow->window->len > LONGEST_TEXT)
        g_string_erase(flow->window, 0, (gssize)flow->window->len - LONGEST_TEXT);
    g_string_append_len(flow->window, chunk, (gssize)size);
    if (flow->to_server && !link->subscribed)
        link->subscribed = occurrences(flow->window, size, "SUBSCRIBE\r\n") > 0;

    struct tap *holder = flow->to_server ? NULL : g_steal_pointer(&link->awaits_reply);
    for (guint i = 0; i < link->proxy->taps->len; i++) {
        struct tap *tap = link->proxy->taps->pdata[i];
        if (tap->state != ARMED || flow->to_server == (tap->kind == HOLD_FROM_SERVER))
            continue;
        int found = occurrences(flow->window, size, tap->text);
        struct tap **slot = tap->kind == HOLD_REPLY ? &link->awaits_reply : &holder;
        if (tap->kind == COUNT) {
            tap->count += found;
        } else if (found && !*slot) {
            tap->state = MATCHED;
            *slot = tap;
        }
    }
    return holder;
}

// Waits out holds and partitions. Returns false if the connection has been cut.
static bool admit(struct flow *flow, const char *chunk, size_t size) {
    struct link *link = flow->link;
    struct proxy *proxy = link->proxy;
    pthread_mutex_lock(&proxy->lock);
    struct tap *holder = size ? inspect(flow, chunk, size) : NULL;
    if (holder)
        holder->count = 1;
    link->forgotten |=
        proxy->idle_limit_ms && link->used_at && now_ms() - link->used_at > proxy->idle_limit_ms;
    link->used_at = now_ms();
    while (!link->cut &&
           (proxy->mode == PROXY_BLACK_HOLE || link->forgotten || (holder && holder->state == MATCHED)))
        pthread_cond_wait(&proxy->changed, &proxy->lock);
    if (holder && holder->state == DROPPED)
        cut_link(link);
    bool open = !link->cut;
    int delay_ms = proxy->delay_ms;
    pthread_mutex_unlock(&proxy->lock);
    sleep_ms(delay_ms);
    return open;
}

// The length of the first RESP value, or 0 if it has not all arrived.
static size_t value_length(const GString *bytes) {
    size_t at = 0;
    for (long values = 1; values > 0; values--) {
        const char *line = bytes->str + at;
        const char *end = at < bytes->len ? memchr(line, '\n', bytes->len - at) : NULL;
        if (!end)
            return 0;
        long number = strtol(line + 1, NULL, 10);
        at = (size_t)(end + 1 - bytes->str);
        if (*line == '*' && number > 0)
            values += number;
        else if (*line == '$' && number >= 0)
            at += (size_t)number + 2;
    }
    return at <= bytes->len ? at : 0;
}

// Moves from `pending` to `out` what may be sent: on a subscriber's connection, whole values not dropped.
static void filter_messages(struct flow *flow, GString *pending, GString *out) {
    struct proxy *proxy = flow->link->proxy;
    pthread_mutex_lock(&proxy->lock);
    bool framed = !flow->to_server && flow->link->subscribed;
    const char *dropped = framed ? proxy->dropped_messages : NULL;
    for (size_t size; (size = framed ? value_length(pending) : pending->len) > 0;) {
        if (!dropped || !g_strstr_len(pending->str, 20, "message\r\n") ||
            !memmem(pending->str, size, dropped, strlen(dropped)))
            g_string_append_len(out, pending->str, (gssize)size);
        g_string_erase(pending, 0, (gssize)size);
    }
    pthread_mutex_unlock(&proxy->lock);
}

static void rewrite(struct proxy *proxy, char *chunk, size_t size) {
    pthread_mutex_lock(&proxy->lock);
    size_t length = strlen(proxy->rewritten);
    for (char *at = chunk;
         length && (at = memmem(at, size - (size_t)(at - chunk), proxy->rewritten, length));)
        at = mempcpy(at, proxy->rewriting, length);
    pthread_mutex_unlock(&proxy->lock);
}

static void *pump(void *argument) {
    struct flow *flow = argument;
    struct link *link = flow->link;
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) window = flow->window = g_string_new(NULL);
    bool broken = false;
    while (!broken) {
        ssize_t size = recv(flow->from, chunk, CHUNK_BYTES, 0);
        if (!admit(flow, chunk, size > 0 ? (size_t)size : 0) || size <= 0)
            break;
        if (flow->to_server)
            rewrite(link->proxy, chunk, (size_t)size);
        g_string_append_len(pending, chunk, size);
        filter_messages(flow, pending, g_string_truncate(out, 0));
        broken = send(flow->to, out->str, out->len, MSG_NOSIGNAL) != (ssize_t)out->len;
    }
    shutdown(flow->to, SHUT_WR);
    with_lock(link->proxy) {
        if (--link->flows_running == 0) {
            close(flow->from);
            close(flow->to);
        }
    }
    return NULL;
}

static void free_link(void *thing) {
    struct link *link = thing;
    pthread_join(link->up.thread, NULL);
    pthread_join(link->down.thread, NULL);
    g_free(link);
}

static void add_link(struct proxy *proxy, int client) {
    for (guint i = proxy->links->len; i-- > 0;)
        if (((struct link *)proxy->links->pdata[i])->flows_running == 0)
            g_ptr_array_remove_index_fast(proxy->links, i);
    int server = proxy->mode == PROXY_REFUSE ? -1 : port_connect(proxy->target_port);
    if (server < 0) {
        close(client);
        return;
    }
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct link *link = g_new(struct link, 1);
    *link = (struct link){.proxy = proxy,
                          .up = {.link = link, .to_server = true, .from = client, .to = server},
                          .down = {.link = link, .from = server, .to = client},
                          .flows_running = 2};
    g_ptr_array_add(proxy->links, link);
    expect(pthread_create(&link->up.thread, NULL, pump, &link->up) == 0);
    expect(pthread_create(&link->down.thread, NULL, pump, &link->down) == 0);
}

static void *accept_clients(void *argument) {
    struct proxy *proxy = argument;
    for (int client; (client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        with_lock(proxy) add_link(proxy, client);
    return NULL;
}

static void release_proxy(void *thing) {
    struct proxy *proxy = thing;
    shutdown(proxy->listener, SHUT_RDWR);
    pthread_join(proxy->acceptor, NULL);
    close(proxy->listener);
    proxy_cut(proxy);
    g_ptr_array_unref(proxy->links);
    g_ptr_array_unref(proxy->taps);
    g_free(proxy->dropped_messages);
}

struct proxy *proxy_start(int target_port) {
    struct proxy *proxy = scope_alloc(sizeof *proxy);
    pthread_mutex_init(&proxy->lock, NULL);
    pthread_cond_init(&proxy->changed, NULL);
    proxy->target_port = target_port;
    proxy->listener = port_listen(&proxy->port);
    proxy->taps = g_ptr_array_new_with_free_func(g_free);
    proxy->links = g_ptr_array_new_with_free_func(free_link);
    expect(pthread_create(&proxy->acceptor, NULL, accept_clients, proxy) == 0);
    return scope_own(proxy, release_proxy);
}

int proxy_port(const struct proxy *proxy) {
    return proxy->port;
}

static void cut_all(struct proxy *proxy) {
    for (guint i = 0; i < proxy->links->len; i++)
        cut_link(proxy->links->pdata[i]);
}

void proxy_set(struct proxy *proxy, enum proxy_mode mode) {
    with_lock(proxy) {
        proxy->mode = mode;
        if (mode == PROXY_REFUSE)
            cut_all(proxy);
    }
}

void proxy_cut(struct proxy *proxy) {
    with_lock(proxy) cut_all(proxy);
}

void proxy_delay(struct proxy *proxy, int ms) {
    with_lock(proxy) proxy->delay_ms = ms;
}

void proxy_forget_idle(struct proxy *proxy, int ms) {
    with_lock(proxy) proxy->idle_limit_ms = ms;
}

void proxy_retarget(struct proxy *proxy, int target_port) {
    with_lock(proxy) {
        proxy->target_port = target_port;
        cut_all(proxy);
    }
}

void proxy_drop_messages(struct proxy *proxy, const char *containing) {
    with_lock(proxy) {
        g_free(proxy->dropped_messages);
        proxy->dropped_messages = g_strdup(containing);
    }
}

void proxy_rewrite(struct proxy *proxy, const char *text, const char *with) {
    expect(strlen(with) <= strlen(text) && strlen(text) < LONGEST_TEXT);
    with_lock(proxy) {
        g_strlcpy(proxy->rewritten, text, LONGEST_TEXT);
        g_snprintf(proxy->rewriting, LONGEST_TEXT, "%-*s", (int)strlen(text), with);
    }
}

void proxy_heal(struct proxy *proxy) {
    proxy_drop_messages(proxy, NULL);
    with_lock(proxy) {
        proxy->mode = PROXY_PASS;
        proxy->delay_ms = 0;
        for (guint i = 0; i < proxy->taps->len; i++) {
            struct tap *tap = proxy->taps->pdata[i];
            if (tap->kind != COUNT && tap->state != DROPPED)
                tap->state = RELEASED;
        }
    }
}

int proxy_connections(struct proxy *proxy) {
    int count = 0;
    with_lock(proxy) {
        for (guint i = 0; i < proxy->links->len; i++)
            count += ((struct link *)proxy->links->pdata[i])->flows_running == 2;
    }
    return count;
}

static struct tap *add_tap(struct proxy *proxy, enum tap_kind kind, const char *text) {
    expect(strlen(text) < LONGEST_TEXT);
    struct tap *tap = g_new(struct tap, 1);
    *tap = (struct tap){.proxy = proxy, .kind = kind};
    g_strlcpy(tap->text, text, sizeof tap->text);
    with_lock(proxy) g_ptr_array_add(proxy->taps, tap);
    return tap;
}

struct tap *proxy_hold_request(struct proxy *proxy, const char *containing) {
    return add_tap(proxy, HOLD_REQUEST, containing);
}

struct tap *proxy_hold_reply(struct proxy *proxy, const char *request_containing) {
    return add_tap(proxy, HOLD_REPLY, request_containing);
}

struct tap *proxy_hold_from_server(struct proxy *proxy, const char *containing) {
    return add_tap(proxy, HOLD_FROM_SERVER, containing);
}

struct tap *proxy_count(struct proxy *proxy, const char *text) {
    return add_tap(proxy, COUNT, text);
}

int tap_count(struct tap *tap) {
    int count = 0;
    with_lock(tap->proxy) count = tap->count;
    return count;
}

void tap_wait_at(const char *file, int line, struct tap *tap, int count) {
    for (int64_t limit = now_ms() + PATIENCE_MS; tap_count(tap) < count; sleep_ms(1))
        if (now_ms() > limit)
            test_fail_at(file, line, "the proxy saw \"%s\" %d times, not %d", tap->text, tap_count(tap),
                         count);
}

void tap_release(struct tap *tap) {
    with_lock(tap->proxy) tap->state = RELEASED;
}

void tap_drop(struct tap *tap) {
    with_lock(tap->proxy) tap->state = DROPPED;
}
