#include "memory/memory.h"

#include <malloc.h>
#include <pthread.h>

#include "base/metrics.h"
#include "support/test.h"

enum { BUDGET = 2 << 20, CAPACITY = BUDGET / 256, EPOCH = 5 };

#define NEVER INT64_MAX

static struct memory *new_memory(size_t budget) {
    return scope_own(memory_new(budget), (GDestroyNotify)memory_free);
}

static struct key key_of(char storage[static KEY_SIZE], int id) {
    g_snprintf(storage, KEY_SIZE, "default:%d", id);
    return key_view(storage);
}

#define KEY(id) key_of((char[KEY_SIZE]){0}, id)

static void put(struct memory *memory, int id, uint64_t epoch, uint64_t stamp, int64_t refresh_at) {
    struct entry *entry = entry_new(KEY(id), &PRICE_ABSENT, epoch, stamp, 0);
    memory_put(memory, entry, 0, refresh_at);
    entry_unref(entry);
}

// The stamp of the entry that passes, or 0.
static uint64_t get(struct memory *memory, int id, struct floor floor) {
    bool due = false;
    struct entry *entry = memory_get(memory, KEY(id), floor, 0, &due);
    uint64_t stamp = entry ? entry->stamp : 0;
    entry_unref(entry);
    return stamp;
}

// As the read path does it. True for a hit.
static bool read_through(struct memory *memory, int id) {
    if (get(memory, id, (struct floor){EPOCH, 0}))
        return true;
    put(memory, id, EPOCH, 1, NEVER);
    return false;
}

TEST(an_entry_is_given_only_to_a_floor_that_it_passes) {
    struct memory *memory = new_memory(BUDGET);
    put(memory, 1, EPOCH, 10, NEVER);
    assert_int_equal(get(memory, 1, (struct floor){EPOCH, 10}), 10);
    assert_int_equal(get(memory, 1, (struct floor){EPOCH, 11}), 0);
    assert_int_equal(get(memory, 1, (struct floor){EPOCH + 1, 0}), 0);
    assert_int_equal(get(memory, 2, (struct floor){EPOCH, 0}), 0);
    memory_drop(memory, KEY(1));
    assert_int_equal(get(memory, 1, (struct floor){EPOCH, 0}), 0);
}

TEST(an_older_entry_replaces_a_newer_one_only_from_another_epoch) {
    struct memory *memory = new_memory(BUDGET);
    put(memory, 1, EPOCH, 10, NEVER);
    put(memory, 1, EPOCH, 9, NEVER);
    assert_int_equal(get(memory, 1, (struct floor){EPOCH, 0}), 10);
    put(memory, 1, EPOCH + 1, 2, NEVER);
    assert_int_equal(get(memory, 1, (struct floor){EPOCH + 1, 0}), 2);
}

TEST(a_budget_of_zero_holds_nothing) {
    struct memory *memory = new_memory(0);
    expect(!read_through(memory, 1));
    expect(!read_through(memory, 1));
}

static bool is_due(struct memory *memory, int64_t now) {
    bool due = false;
    entry_unref(memory_get(memory, KEY(1), (struct floor){EPOCH, 0}, now, &due));
    return due;
}

TEST(a_refresh_is_asked_for_when_due_and_then_once_a_second) {
    struct memory *memory = new_memory(BUDGET);
    put(memory, 1, EPOCH, 1, 5000);
    expect(!is_due(memory, 4999));
    expect(is_due(memory, 5000));
    expect(!is_due(memory, 5999));
    expect(is_due(memory, 6000));
    memory_mark_due(memory, KEY(1));
    expect(is_due(memory, 6001));
}

TEST(a_scan_stays_within_the_budget_and_spares_the_hot_entries) {
    // mallinfo2() sees nothing under a sanitizer, where the tier's own count is all that is checked.
    size_t heap_before = mallinfo2().uordblks;
    struct memory *memory = new_memory(BUDGET);
    const int hot = CAPACITY / 4;
    for (int id = 0; id < 2 * hot; id++)
        read_through(memory, id % hot);
    for (int id = hot; id < 10 * CAPACITY; id++)
        read_through(memory, id);
    assert_in_range(metric_value(METRIC_MEMORY_BYTES), BUDGET / 2, BUDGET);
    assert_in_range(mallinfo2().uordblks - heap_before, 0, BUDGET * 11 / 10);
    for (int id = 0; id < hot; id++)
        expect(read_through(memory, id));
}

TEST(a_new_hot_set_replaces_an_old_one) {
    struct memory *memory = new_memory(BUDGET);
    for (int id = 0; id < 8 * CAPACITY; id++)
        read_through(memory, id / 4);
    int hits = 0;
    for (int pass = 0; pass < 8; pass++) {
        hits = 0;
        for (int id = 0; id < CAPACITY / 2; id++)
            hits += read_through(memory, -1 - id);
    }
    assert_in_range(hits, CAPACITY / 2 * 9 / 10, CAPACITY / 2);
}

static void *churn(void *memory) {
    for (int round = 0; round < 50000; round++) {
        read_through(memory, round * 7 % 5000);
        put(memory, round % 100, EPOCH, (uint64_t)round + 1, NEVER);
        memory_drop(memory, KEY(round % 97));
    }
    return NULL;
}

TEST(threads_may_read_replace_and_evict_the_same_entries) {
    size_t mark = scope_mark();
    struct memory *memory = new_memory(BUDGET / 16);
    pthread_t threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        expect(pthread_create(&threads[i], NULL, churn, memory) == 0);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
    assert_in_range(metric_value(METRIC_MEMORY_BYTES), 1, BUDGET / 16);
    scope_release(mark);
    assert_int_equal(metric_value(METRIC_MEMORY_BYTES), 0);
    assert_int_equal(metric_value(METRIC_MEMORY_ENTRIES), 0);
}
