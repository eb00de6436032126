// The usual ways to keep Redis in step with MySQL, each as its tutorials give it.
#pragma once

#include "lab/stores.h"

enum { RECIPE_SECOND_DELETE_MS = 500 };

struct job {
    struct stores *stores;
    GAsyncQueue *delayed_deletes; // drained by recipe_run_delayed_deletes()
    const char *id;
    const char *price; // writes only
};

// Every recipe serves a hit with one plain GET. Both steps return what stores_load() would.
struct recipe {
    const char *name;
    char *(*miss)(const struct job *job);
    char *(*write)(const struct job *job);
};

// NULL for an unknown name.
const struct recipe *recipe_find(const char *name);
// Never returns; give it a thread.
void recipe_run_delayed_deletes(GAsyncQueue *queue, const struct store_addresses *addresses);
