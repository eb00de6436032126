#include "lab/recipes.h"

enum { LOCK_RETRY_US = 2000 };

// A lock is a hash of its holders' tokens, with a lease, as in Redisson.
static const char lock_shared[] = "if redis.call('HEXISTS', KEYS[1], 'exclusive') == 1 then return 0 end "
                                  "redis.call('HSET', KEYS[1], ARGV[1], 1) "
                                  "return redis.call('PEXPIRE', KEYS[1], ARGV[2])";
static const char unlock_shared[] = "return redis.call('HDEL', KEYS[1], ARGV[1])";
static const char lock_exclusive[] = "if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end "
                                     "redis.call('HSET', KEYS[1], 'exclusive', ARGV[1]) "
                                     "return redis.call('PEXPIRE', KEYS[1], ARGV[2])";
static const char unlock_exclusive[] = "if redis.call('HGET', KEYS[1], 'exclusive') ~= ARGV[1] then "
                                       "return 0 end return redis.call('DEL', KEYS[1])";

static char *under_lock(const struct job *job, const char *lock, const char *unlock,
                        char *(*step)(const struct job *)) {
    g_autofree char *token = g_uuid_string_random();
    while (!stores_lock_script(job->stores, lock, job->id, token) && !job->stores->failed)
        g_usleep(LOCK_RETRY_US);
    char *answer = step(job);
    stores_lock_script(job->stores, unlock, job->id, token);
    return answer;
}

static char *load_and_fill(const struct job *job) {
    char *answer = stores_load(job->stores, job->id);
    if (answer)
        stores_fill(job->stores, job->id, answer);
    return answer;
}

static char *check_again_or_load(const struct job *job) {
    char *answer = stores_get(job->stores, job->id);
    return answer ? answer : load_and_fill(job);
}

static char *load_under_mutex(const struct job *job) {
    return under_lock(job, lock_exclusive, unlock_exclusive, check_again_or_load);
}

static char *load_under_read_lock(const struct job *job) {
    return under_lock(job, lock_shared, unlock_shared, check_again_or_load);
}

static char *commit_then_delete(const struct job *job) {
    char *answer = stores_commit(job->stores, job->id, job->price);
    stores_delete(job->stores, job->id);
    return answer;
}

static char *delete_then_commit(const struct job *job) {
    stores_delete(job->stores, job->id);
    return stores_commit(job->stores, job->id, job->price);
}

static char *commit_under_write_lock(const struct job *job) {
    return under_lock(job, lock_exclusive, unlock_exclusive, commit_then_delete);
}

struct delayed_delete {
    gint64 due_us;
    char *id;
};

static char *delete_commit_and_delete_later(const struct job *job) {
    char *answer = delete_then_commit(job);
    struct delayed_delete *later = g_new(struct delayed_delete, 1);
    later->due_us = g_get_monotonic_time() + RECIPE_SECOND_DELETE_MS * G_TIME_SPAN_MILLISECOND;
    later->id = g_strdup(job->id);
    g_async_queue_push(job->delayed_deletes, later);
    return answer;
}

void recipe_run_delayed_deletes(GAsyncQueue *queue, const struct store_addresses *addresses) {
    for (;;) {
        struct delayed_delete *later = g_async_queue_pop(queue);
        gint64 wait_us = later->due_us - g_get_monotonic_time();
        if (wait_us > 0)
            g_usleep((gulong)wait_us);
        // A new connection each time, so that a restart of Redis does not lose the delete.
        struct stores *stores = stores_open(addresses);
        stores_delete(stores, later->id);
        stores_close(stores);
        g_free(later->id);
        g_free(later);
    }
}

static const struct recipe recipes[] = {
    {"cache-aside", load_and_fill, commit_then_delete},
    {"delete-first", load_and_fill, delete_then_commit},
    {"double-delete", load_and_fill, delete_commit_and_delete_later},
    {"mutex", load_under_mutex, commit_then_delete},
    {"read-write-lock", load_under_read_lock, commit_under_write_lock},
};

const struct recipe *recipe_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(recipes); i++)
        if (g_str_equal(recipes[i].name, name))
            return &recipes[i];
    return NULL;
}
