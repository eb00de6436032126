#include "lab/launch.h"

struct instance *lab_start(const char *recipe, const struct db *db, const struct cache *cache,
                           const char *const *options) {
    if (!recipe)
        return instance_start(db, cache, options);
    struct instance *instance = instance_new(db, cache, options);
    instance->process->name = fmt("the lab server (%s)", recipe);
    process_launch(instance->process, LIST(TEST_BUILD_FOLDER "/lab", recipe), instance->options, NULL);
    instance_wait_ready(instance);
    return instance;
}
