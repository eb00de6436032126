/* An event loop on a thread of its own, and the one way in which other threads hand it work. */
#pragma once

#include <event2/event.h>
#include <glib.h>
#include <pthread.h>
#include <stdint.h>

/* Embedded in the struct that it works on. It may be posted again once it has begun to run. */
struct task {
    GList link;
    void (*run)(struct task *task);
};

struct loop;

struct loop *loop_new(void);
struct event_base *loop_base(struct loop *loop);
void loop_start(struct loop *loop, const char *thread_name);

/* Any thread. Tasks run in the order posted. The poster bounds how many it has under way. */
void loop_post(struct loop *loop, struct task *task, void (*run)(struct task *task));

/* The same for tasks whose `run` is set, so that they share a turn. Empties `tasks`. */
void loop_post_all(struct loop *loop, GQueue *tasks);

/* Waits for the thread to end, which it does once `is_idle`, polled on the loop, says yes. */
void loop_stop(struct loop *loop, gboolean (*is_idle)(void *context), void *context);
void loop_free(struct loop *loop);

void timer_start(struct event *timer, int64_t delay_ms);

/* A repeating timer, already started. Free it with event_free(). */
struct event *timer_every(struct loop *loop, int64_t period_ms, event_callback_fn tick, void *context);

pthread_t thread_start(const char *name, void *(*run)(void *context), void *context);

/* Waits on `condition` for at most `delay_ms`. */
void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t delay_ms);
