#include "maintenance/audit.h"

#include "base/log.h"
#include "base/metrics.h"
#include "mysql/states.h"

enum { HOT_SAMPLE = 200, WALK_SAMPLE = 200 };

/* A copy claims to be true as of its stamp, so writes that go on meanwhile cannot raise a false alarm. One
 * from before the last change is merely old, provided that the floors would turn it away. */
static bool is_wrong(struct floors *floors, const struct entry *copy, const struct entry *truth) {
    if (copy->stamp >= truth->price.version)
        return copy->price.version != truth->price.version || !price_equal(&copy->price, &truth->price);
    return floors_revision(floors) >= truth->price.version &&
           entry_passes(copy, floors_get(floors, copy->key.hash));
}

/* True if `copy`, which may be NULL, is wrong. Takes over the reference to it. */
static bool check_copy(struct floors *floors, struct entry *copy, const struct entry *truth,
                       const char *tier) {
    bool comparable = copy && copy->epoch == truth->epoch && copy->stamp <= truth->stamp;
    bool wrong = comparable && is_wrong(floors, copy, truth);
    entry_unref(copy);
    if (wrong)
        LOG(LOG_ERROR, "a cached price differed from MySQL", "product", truth->key.text, "tier", tier);
    metric_add(METRIC_AUDIT_MISMATCHES, wrong);
    metric_add(METRIC_AUDITED, comparable);
    return wrong;
}

/* Memory keeps no stamps. A current copy there has been true from its version up to what is applied. */
static struct entry *copy_in_memory(const struct audit *audit, const struct entry *truth) {
    struct position applied = floors_position(audit->coherence->floors);
    int64_t true_at;
    struct entry *copy = memory_peek(audit->memory, truth->key, &true_at);
    if (copy && true_at == MEMORY_CURRENT && copy->epoch == applied.epoch)
        copy->stamp = MAX(copy->stamp, MIN(applied.revision, truth->stamp));
    else
        g_clear_pointer(&copy, entry_unref);
    return copy;
}

static void drop_wrong_copies(struct audit *audit, const GPtrArray *truths) {
    g_autofree struct key *keys = g_new(struct key, truths->len);
    g_autofree struct entry **copies = g_new(struct entry *, truths->len);
    for (unsigned i = 0; i < truths->len; i++)
        keys[i] = ((const struct entry *)truths->pdata[i])->key;
    redis_calls_peek(audit->redis_calls, keys, truths->len, copies);

    struct floors *floors = audit->coherence->floors;
    size_t wrong = 0;
    for (unsigned i = 0; i < truths->len; i++) {
        bool in_redis = check_copy(floors, copies[i], truths->pdata[i], "redis");
        if (check_copy(floors, copy_in_memory(audit, truths->pdata[i]), truths->pdata[i], "memory") ||
            in_redis)
            keys[wrong++] = keys[i];
    }
    redis_calls_delete(audit->redis_calls, (struct position){0}, keys, wrong);
    /* Waits for the deletes, since Redis answers in order. Memory then cannot get a wrong copy back from it.
     */
    redis_calls_peek(audit->redis_calls, keys, wrong, copies);
    for (size_t i = 0; i < wrong; i++) {
        entry_unref(copies[i]);
        memory_drop(audit->memory, keys[i]);
    }
}

void audit_sample(struct audit *audit, struct db *db) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) truths = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref);
    /* What is being read matters most, and only memory knows the ids that have a null marker and no row. */
    memory_sample(audit->memory, HOT_SAMPLE, names);
    if (states_list_keys(db, audit->after, WALK_SAMPLE, names) != DB_OK || names->len == 0)
        return;
    g_autofree struct state_load *loads = g_new(struct state_load, names->len);
    g_autofree struct state_load **pointers = g_new(struct state_load *, names->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    for (unsigned i = 0; i < names->len; i++) {
        loads[i].key = key_view(names->pdata[i]);
        if (g_hash_table_add(seen, names->pdata[i]))
            pointers[count++] = &loads[i];
    }
    states_load(db, "audit", pointers, count);
    for (size_t i = 0; i < count; i++)
        if (pointers[i]->entry)
            g_ptr_array_add(truths, pointers[i]->entry);
    drop_wrong_copies(audit, truths);
}
