#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Declares `name` as the NUL-terminated text of a file, named from the top of the source tree. */
#define EMBED(name, path)                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

static inline void atomic_raise(_Atomic uint64_t *target, uint64_t value) {
    uint64_t seen = atomic_load(target);
    while (seen < value && !atomic_compare_exchange_weak(target, &seen, value)) {
    }
}

/* Queues `item` through a link that it contains, so nothing is allocated. */
static inline void queue_push(GQueue *queue, GList *link, void *item) {
    *link = (GList){.data = item};
    g_queue_push_tail_link(queue, link);
}

/* The counterpart of queue_push(). NULL when the queue is empty. */
static inline void *queue_pop(GQueue *queue) {
    GList *link = g_queue_pop_head_link(queue);
    return link ? link->data : NULL;
}

/* Empties `queue` and returns its items. */
static inline GQueue queue_take(GQueue *queue) {
    GQueue taken = *queue;
    g_queue_init(queue);
    return taken;
}
