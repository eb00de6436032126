/* A line of text that one thread sets and others show, such as why a store is down. Start from all zeros. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

struct notice {
    pthread_mutex_t mutex;
    char text[400];
};

/* NULL clears it. Returns whether the text is new. */
bool notice_set(struct notice *notice, const char *text);

/* A copy in valid UTF-8, or NULL. Free it with g_free(). */
char *notice_get(struct notice *notice);
