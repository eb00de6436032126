#include "base/loop.h"

#include "base/clock.h"
#include "base/util.h"

#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { IDLE_POLL_MS = 5 };

struct loop {
    struct event_base *base;
    struct event *inbox_ready;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards `inbox` */
    GQueue inbox;
    GPtrArray *to_wake; /* the loops that this one has posted to in this turn */
    struct event *wake;
    struct task stop;
    struct event *stop_poll;
    gboolean (*is_idle)(void *context);
    void *idle_context;
};

static _Thread_local struct loop *running_loop;

static void wake_others(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct loop *loop = context;
    for (unsigned i = 0; i < loop->to_wake->len; i++)
        eventfd_write(event_get_fd(((struct loop *)loop->to_wake->pdata[i])->inbox_ready), 1);
    g_ptr_array_set_size(loop->to_wake, 0);
}

static void run_inbox(evutil_socket_t inbox_ready, short events, void *context) {
    (void)events;
    struct loop *loop = context;
    eventfd_t wake_ups;
    eventfd_read(inbox_ready, &wake_ups);
    pthread_mutex_lock(&loop->mutex);
    GQueue tasks = queue_take(&loop->inbox);
    pthread_mutex_unlock(&loop->mutex);
    for (struct task *task; (task = queue_pop(&tasks));)
        task->run(task);
}

struct loop *loop_new(void) {
    struct loop *loop = g_new0(struct loop, 1);
    pthread_mutex_init(&loop->mutex, NULL);
    loop->base = event_base_new();
    int inbox_ready = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (!loop->base || inbox_ready < 0)
        g_error("cannot create an event loop: too few file descriptors");
    loop->inbox_ready = event_new(loop->base, inbox_ready, EV_READ | EV_PERSIST, run_inbox, loop);
    event_add(loop->inbox_ready, NULL);
    loop->to_wake = g_ptr_array_new();
    loop->wake = evtimer_new(loop->base, wake_others, loop);
    return loop;
}

struct event_base *loop_base(struct loop *loop) {
    return loop->base;
}

static void *run_loop(void *context) {
    running_loop = context;
    event_base_dispatch(running_loop->base);
    wake_others(-1, 0, running_loop);
    return NULL;
}

void loop_start(struct loop *loop, const char *thread_name) {
    loop->thread = thread_start(thread_name, run_loop, loop);
}

void loop_post_all(struct loop *loop, GQueue *tasks) {
    pthread_mutex_lock(&loop->mutex);
    bool was_empty = loop->inbox.length == 0;
    int inbox_ready = event_get_fd(loop->inbox_ready);
    for (GList *link; (link = g_queue_pop_head_link(tasks));)
        g_queue_push_tail_link(&loop->inbox, link);
    pthread_mutex_unlock(&loop->mutex);
    if (was_empty && running_loop) {
        /* Wake it at the end of this turn, so that it gets all of the turn's tasks together. */
        g_ptr_array_add(running_loop->to_wake, loop);
        event_active(running_loop->wake, 0, 0);
    } else if (was_empty) {
        eventfd_write(inbox_ready, 1);
    }
}

void loop_post(struct loop *loop, struct task *task, void (*run)(struct task *task)) {
    GQueue one = G_QUEUE_INIT;
    task->run = run;
    queue_push(&one, &task->link, task);
    loop_post_all(loop, &one);
}

static void stop_if_idle(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct loop *loop = context;
    if (!loop->is_idle || loop->is_idle(loop->idle_context))
        event_base_loopbreak(loop->base);
}

static void begin_stop(struct task *task) {
    struct loop *loop = CONTAINER_OF(task, struct loop, stop);
    loop->stop_poll = timer_every(loop, IDLE_POLL_MS, stop_if_idle, loop);
}

void loop_stop(struct loop *loop, gboolean (*is_idle)(void *context), void *context) {
    loop->is_idle = is_idle;
    loop->idle_context = context;
    loop_post(loop, &loop->stop, begin_stop);
    pthread_join(loop->thread, NULL);
    event_free(loop->stop_poll);
}

void loop_free(struct loop *loop) {
    int inbox_ready = event_get_fd(loop->inbox_ready);
    event_free(loop->inbox_ready);
    event_free(loop->wake);
    g_ptr_array_unref(loop->to_wake);
    close(inbox_ready);
    event_base_free(loop->base);
    pthread_mutex_destroy(&loop->mutex);
    g_free(loop);
}

void timer_start(struct event *timer, int64_t delay_ms) {
    delay_ms = MAX(delay_ms, 0);
    event_add(timer, &(struct timeval){.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000});
}

struct event *timer_every(struct loop *loop, int64_t period_ms, event_callback_fn tick, void *context) {
    struct event *timer = event_new(loop->base, -1, EV_PERSIST, tick, context);
    timer_start(timer, period_ms);
    return timer;
}

pthread_t thread_start(const char *name, void *(*run)(void *context), void *context) {
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, context);
    if (failure)
        g_error("cannot start a thread: %s", g_strerror(failure));
    pthread_setname_np(thread, name);
    return thread;
}

void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t delay_ms) {
    int64_t until = clock_read_us(CLOCK_MONOTONIC) + CLAMP(delay_ms, 0, G_MAXINT32) * 1000;
    struct timespec deadline = {.tv_sec = until / 1000000, .tv_nsec = until % 1000000 * 1000};
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}
