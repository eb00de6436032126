#include "memory/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/metrics.h"
#include "coherence/floors.h"
#include "memory/shard.h"
#include "support/test.h"

enum { BUDGET = 1 << 20, CAPACITY = BUDGET / 72, EPOCH = 5, FLOORS = 1 << 20 };

#define NEVER INT64_MAX

static struct memory *memory_with(size_t budget, bool takes_changes) {
    struct memory *memory = scope_own(memory_new(budget, takes_changes), (GDestroyNotify)memory_free);
    memory_restart(memory, (struct floor){EPOCH, 0}, NULL, 0, 0);
    return memory;
}

static struct key key_of(char storage[static KEY_SIZE], int id) {
    g_snprintf(storage, KEY_SIZE, "default:SKU-%07d", id);
    return key_view(storage);
}

#define KEY(id) key_of((char[KEY_SIZE]){0}, id)

// Everything about a price follows from its version, so a torn copy shows. Some versions have a plan.
static struct price price_of(uint64_t version) {
    static const char *const plans[] = {"", "", "1.0000//", "1.0000/1/2,2.0000/3/4;9.0000/5"};
    return (struct price){currency_find(version % 2 ? "AED" : "ZWG", 3), version * MONEY_ONE,
                          version > 1000 ? plans[version % 4] : "", version, (int64_t)version * 7};
}

static void put_until(struct memory *memory, int id, uint64_t version, struct floor stamp,
                      int64_t refresh_at) {
    struct price price = price_of(version);
    struct entry *entry = entry_new(KEY(id), &price, stamp.epoch, stamp.revision, 0);
    memory_put(memory, entry, refresh_at);
    entry_unref(entry);
}

static void put(struct memory *memory, int id, uint64_t version, uint64_t stamp) {
    put_until(memory, id, version, (struct floor){EPOCH, stamp}, NEVER);
}

static enum preload_result preload(struct memory *memory, int id, uint64_t version, uint64_t stamp) {
    struct price price = price_of(version);
    return memory_preload(memory, KEY(id), &price, (struct floor){EPOCH, stamp});
}

static void apply(struct memory *memory, int id, uint64_t revision) {
    memory_apply(memory, &(struct logged_change){KEY(id), price_of(revision), false, false}, 7000);
}

static void apply_boundary(struct memory *memory, int id, uint64_t revision) {
    memory_apply(memory, &(struct logged_change){KEY(id), price_of(revision), false, true}, 7000);
}

// The version of a whole entry, or 0 for none. Takes over the reference.
static uint64_t version_of(struct entry *entry) {
    if (!entry)
        return 0;
    struct price wanted = price_of(entry->price.version);
    if (!price_equal(&entry->price, &wanted) || entry->price.updated_at != wanted.updated_at ||
        entry_quote(entry, wanted.updated_at).amount != price_quote(&wanted, wanted.updated_at).amount)
        g_error("a torn copy of %s", entry->key.text);
    entry_unref(entry);
    return wanted.version;
}

static uint64_t get(struct memory *memory, int id) {
    return version_of(memory_get(memory, KEY(id), MEMORY_RELEASED, 0, NULL, NULL));
}

// As the read path does it. True for a hit.
static bool read_through(struct memory *memory, int id) {
    if (get(memory, id))
        return true;
    put(memory, id, 1, 1);
    return false;
}

// Two ids that share a floor.
static void find_neighbours(int *one, int *other) {
    g_autofree int *seen = g_new0(int, FLOORS);
    for (*other = 1; !(*one = seen[KEY(*other).hash % FLOORS]); ++*other)
        seen[KEY(*other).hash % FLOORS] = *other;
}

TEST(a_change_voids_its_own_product_and_not_one_that_shares_its_floor) {
    struct memory *memory = memory_with(BUDGET, false);
    int one;
    int other;
    find_neighbours(&one, &other);
    put(memory, one, 3, 10);
    put(memory, other, 4, 10);
    apply(memory, one, 11);
    assert_int_equal(memory_floor(memory, KEY(other).hash).revision, 11);
    assert_int_equal(get(memory, one), 0);
    assert_int_equal(get(memory, other), 4);

    int64_t true_at;
    assert_int_equal(version_of(memory_peek(memory, KEY(one), &true_at)), 3);
    assert_int_equal(true_at, 7000);
    assert_int_equal(version_of(memory_peek(memory, KEY(other), &true_at)), 4);
    expect(true_at == MEMORY_CURRENT);
}

TEST(a_copy_from_before_a_change_or_another_epoch_is_not_let_in) {
    struct memory *memory = memory_with(BUDGET, false);
    memory_release(memory, 100);
    apply(memory, 1, 11);
    put(memory, 1, 3, 10);
    put_until(memory, 1, 3, (struct floor){EPOCH + 1, 20}, NEVER);
    assert_int_equal(preload(memory, 1, 3, 10), PRELOAD_TOO_OLD);
    struct price price = price_of(3);
    assert_int_equal(memory_preload(memory, KEY(1), &price, (struct floor){EPOCH + 1, 20}), PRELOAD_TOO_OLD);
    assert_int_equal(get(memory, 1), 0);
    put(memory, 1, 11, 11);
    assert_int_equal(get(memory, 1), 11);
}

TEST(a_record_never_goes_back_to_an_earlier_version) {
    struct memory *memory = memory_with(BUDGET, true);
    memory_release(memory, 100);
    put(memory, 1, 20, 20);
    put(memory, 1, 9, 10);
    assert_int_equal(get(memory, 1), 20);
    assert_int_equal(preload(memory, 1, 9, 10), PRELOAD_DONE);
    assert_int_equal(get(memory, 1), 20);
    apply(memory, 1, 18);
    assert_int_equal(get(memory, 1), 20);
}

TEST(a_price_from_a_change_or_a_preload_is_held_until_it_is_released) {
    struct memory *memory = memory_with(BUDGET, true);
    apply(memory, 1, 11);
    preload(memory, 2, 12, 12);
    apply(memory, 3, 13);
    assert_int_equal(get(memory, 1) + get(memory, 2), 0);
    assert_int_equal(version_of(memory_get(memory, KEY(1), MEMORY_HELD_TOO, 0, NULL, NULL)), 11);
    memory_release(memory, 11);
    assert_int_equal(get(memory, 1), 11);
    assert_int_equal(get(memory, 2), 0);
    put(memory, 3, 13, 13); // It came through the lock.
    assert_int_equal(get(memory, 3), 13);
}

TEST(a_boundary_is_held_only_behind_a_write_that_is) {
    struct memory *memory = memory_with(BUDGET, true);
    put(memory, 1, 3, 10);
    apply_boundary(memory, 1, 11);
    assert_int_equal(get(memory, 1), 11);
    apply(memory, 1, 12);
    apply_boundary(memory, 1, 13);
    assert_int_equal(get(memory, 1), 0);
}

TEST(a_change_that_cannot_be_read_voids_the_record) {
    struct memory *memory = memory_with(BUDGET, true);
    memory_release(memory, 100);
    put(memory, 1, 3, 10);
    memory_apply(memory, &(struct logged_change){KEY(1), price_of(11), .is_damaged = true}, 0);
    assert_int_equal(get(memory, 1), 0);
}

TEST(a_gap_in_the_log_voids_everything) {
    struct memory *memory = memory_with(BUDGET, true);
    put(memory, 1, 3, 10);
    memory_restart(memory, (struct floor){EPOCH, 50}, &(uint64_t){KEY(2).hash}, 1, 0);
    put(memory, 1, 3, 49);
    put(memory, 2, 3, 50);
    assert_int_equal(get(memory, 1) + get(memory, 2), 0);
    put(memory, 1, 3, 50);
    assert_int_equal(get(memory, 1), 3);
}

TEST(a_change_that_arrives_twice_is_applied_once) {
    struct memory *memory = memory_with(BUDGET, true);
    struct floors *floors = scope_own(floors_new(memory), (GDestroyNotify)floors_free);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct logged_change));
    floors_apply_tail(floors, &(struct changelog_tail){.head = {EPOCH, 10, 1}, .hashes = changes}, 0);
    memory_release(memory, 100);
    struct logged_change both[] = {{.key = KEY(1), .price = price_of(11)},
                                   {.key = KEY(1), .price = price_of(12)}};
    g_array_append_vals(changes, both, 2);
    expect(floors_apply_commit(floors, (struct position){EPOCH, 12, 1}, changes, 0));
    memory_drop(memory, KEY(1));
    g_array_set_size(changes, 1);
    floors_apply_tail(
        floors, &(struct changelog_tail){.head = {EPOCH, 11, 1}, .follows = true, .changes = changes}, 0);
    assert_int_equal(get(memory, 1), 0);
}

TEST(a_budget_of_zero_holds_nothing_but_the_floors) {
    struct memory *memory = memory_with(0, true);
    expect(!read_through(memory, 1));
    expect(!read_through(memory, 1));
    apply(memory, 1, 11);
    assert_int_equal(memory_floor(memory, KEY(1).hash).revision, 11);
}

TEST(the_longest_key_and_plan_come_back_whole) {
    struct memory *memory = memory_with(BUDGET, true);
    struct key key = key_view(fmt("%0*d:%0*d", LIST_NAME_MAX, 1, PRODUCT_ID_MAX, 2));
    struct price price = price_of(1);
    price.plan = fmt("%04096d", 3);
    assert_int_equal(memory_preload(memory, key, &price, (struct floor){EPOCH, 1}), PRELOAD_DONE);
    struct entry *entry =
        scope_own(memory_get(memory, key, MEMORY_HELD_TOO, 0, NULL, NULL), (GDestroyNotify)entry_unref);
    expect_text(entry->price.plan, price.plan);
}

static bool knows_no_price(struct memory *memory, int id) {
    struct entry *entry = memory_get(memory, KEY(id), MEMORY_RELEASED, 0, NULL, NULL);
    bool is_marker = entry && !entry->price.currency;
    entry_unref(entry);
    return is_marker;
}

// One shard, which has been preloaded with product 1.
static struct memory *whole_memory(void) {
    struct memory *memory = memory_with(BUDGET / 16, true);
    memory_release(memory, 10);
    preload(memory, 1, 1, 1);
    expect(!knows_no_price(memory, -1));
    memory_end_preload(memory, memory_restarts(memory));
    expect(knows_no_price(memory, -1));
    return memory;
}

TEST(after_a_whole_preload_what_is_lacking_has_no_price_until_it_gets_one) {
    struct memory *memory = whole_memory();
    assert_int_equal(get(memory, 1), 1);
    apply(memory, -1, 11);
    expect(!knows_no_price(memory, -1));
    expect(knows_no_price(memory, -2));
}

TEST(but_not_while_another_instance_may_serve_a_price_that_the_preload_found_deleted) {
    struct memory *memory = whole_memory();
    struct price deleted = PRICE_ABSENT;
    deleted.version = 11;
    memory_preload(memory, KEY(2), &deleted, (struct floor){EPOCH, 10});
    expect(!knows_no_price(memory, 2));
    memory_release(memory, 11);
    expect(knows_no_price(memory, 2));
}

TEST(nor_after_a_gap_in_the_log_until_a_preload_that_began_after_it_has_ended) {
    struct memory *memory = whole_memory();
    memory_drop(memory, KEY(1));
    uint64_t before = memory_restarts(memory);
    memory_restart(memory, (struct floor){EPOCH, 5}, NULL, 0, 0);
    memory_end_preload(memory, before);
    expect(!knows_no_price(memory, -1));
    memory_end_preload(memory, memory_restarts(memory));
    expect(knows_no_price(memory, -1));
}

TEST(nor_once_a_price_has_been_left_out_in_any_way) {
    enum { EVICTED, DROPPED, NO_ROOM_IN_PRELOAD, NO_ROOM_FOR_CHANGE, DAMAGED_ROW, DAMAGED_CHANGE, WAYS };
    for (int way = 0; way < WAYS; way++) {
        size_t mark = scope_mark();
        struct memory *memory = whole_memory();
        for (int id = 2; id < CAPACITY / 8; id++) {
            if (way == EVICTED)
                put(memory, id, 1, 1);
            if (way == NO_ROOM_IN_PRELOAD)
                preload(memory, id, 1, 1);
            if (way == NO_ROOM_FOR_CHANGE)
                apply(memory, id, 2);
        }
        if (way == DROPPED)
            memory_drop(memory, KEY(1));
        if (way == DAMAGED_ROW)
            memory_preload(memory, KEY(2), NULL, (struct floor){EPOCH, 1});
        if (way == DAMAGED_CHANGE)
            memory_apply(memory, &(struct logged_change){KEY(2), {.version = 2}, .is_damaged = true}, 0);
        if (knows_no_price(memory, -1))
            test_fail("way %d went unnoticed", way);
        scope_release(mark);
    }
}

TEST(null_markers_that_refreshes_bring_push_no_price_out) {
    struct memory *memory = whole_memory();
    int markers = 0;
    for (int id = 2; id < CAPACITY / 8; id++) {
        bool due = false;
        struct entry *marker = memory_get(memory, KEY(id), MEMORY_RELEASED, 0, &due, NULL);
        expect(marker);
        if (due)
            memory_put(memory, marker, NEVER);
        markers += due;
        entry_unref(marker);
    }
    assert_in_range(markers, CAPACITY / 32, CAPACITY / 16);
    assert_int_equal(get(memory, 1), 1);
}

static bool is_due(struct memory *memory, int64_t now) {
    bool due = false;
    entry_unref(memory_get(memory, KEY(1), MEMORY_RELEASED, now, &due, NULL));
    return due;
}

TEST(a_refresh_is_asked_for_when_due_and_then_once_a_second) {
    struct memory *memory = memory_with(BUDGET, true);
    put_until(memory, 1, 1, (struct floor){EPOCH, 1}, 5000);
    expect(!is_due(memory, 4999));
    expect(is_due(memory, 5000));
    expect(!is_due(memory, 5999));
    expect(is_due(memory, 6000));
    memory_mark_due(memory, KEY(1));
    expect(is_due(memory, 6001));
    memory_mark_all_due(memory);
    expect(is_due(memory, 6002));
    expect(!is_due(memory, 6003));
}

// Makes the shard itself and its space read-only, so that a lock or any other write would crash.
TEST(reading_a_shard_writes_nothing) {
    enum { PAGE = 4096 };
    char *pages = mmap(NULL, PAGE + BUDGET, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct shard *shard = (void *)pages;
    shard_init(shard, pages + PAGE, BUDGET);
    struct record_buffer buffer = {0};
    struct key key = key_view("a:1");
    *record_in(&buffer) = (struct record){.version = 7, .words = 5, .key_length = 3};
    memcpy(record_in(&buffer)->text, key.text, key.length);
    shard_store(shard, key, record_in(&buffer), NULL);
    expect(mprotect(pages, PAGE + BUDGET, PROT_READ) == 0);
    struct record_buffer copy;
    expect(shard_read(shard, key, &copy) && record_in(&copy)->version == 7);
    expect(!shard_read(shard, key_view("a:2"), &copy));
    expect(mprotect(pages, PAGE + BUDGET, PROT_READ | PROT_WRITE) == 0);
    shard_clear(shard);
    munmap(pages, PAGE + BUDGET);
}

TEST(a_preload_fills_the_budget_and_evicts_nothing) {
    struct memory *memory = memory_with(BUDGET, true);
    memory_release(memory, 1);
    int count = 0;
    while (preload(memory, count, 1, 1) == PRELOAD_DONE)
        count++;
    assert_in_range(count, CAPACITY, 2 * CAPACITY);
    apply(memory, -1, 1);
    for (int id = 0; id < count; id++)
        expect(get(memory, id));
}

TEST(records_that_change_their_size_leave_no_gaps_that_evict_others) {
    struct memory *memory = memory_with(BUDGET, true);
    memory_release(memory, UINT64_MAX);
    for (int id = 0; id < CAPACITY * 9 / 10; id++)
        preload(memory, id, 1, 1);
    for (uint64_t revision = 1001; revision < 50000; revision++)
        apply(memory, (int)(revision % 101), revision);
    for (int id = 0; id < CAPACITY * 9 / 10; id++)
        expect(get(memory, id));
}

TEST(a_scan_stays_within_the_budget_and_spares_hot_and_preloaded_prices) {
    struct memory *memory = memory_with(BUDGET, true);
    memory_release(memory, 1);
    const int hot = CAPACITY / 4;
    for (int id = 0; id < 2 * hot; id++)
        read_through(memory, id % hot);
    for (int id = hot; id < 3 * hot; id++)
        preload(memory, id, 1, 1);
    for (int id = 3 * hot; id < 10 * CAPACITY; id++)
        read_through(memory, id);
    assert_in_range(metric_value(METRIC_MEMORY_BYTES), BUDGET / 2, BUDGET);
    for (int id = 0; id < 3 * hot; id++)
        expect(read_through(memory, id));
}

TEST(a_new_hot_set_replaces_an_old_one) {
    struct memory *memory = memory_with(BUDGET, true);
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

enum { RACED = 8, RACE_CHANGES = 30000 };

struct race {
    struct memory *memory;
    _Atomic uint64_t committed[RACED], applied[RACED], head;
    atomic_int scanned;
};

// Loads as a miss or a preload does, and checks each hit against what had been applied when it began.
static void *read_in_race(void *context) {
    struct race *race = context;
    for (int turn = 0; race->head < RACE_CHANGES; turn++) {
        int id = turn % RACED;
        uint64_t stamp = race->head;
        uint64_t version = race->committed[id];
        uint64_t least = race->applied[id];
        uint64_t found = get(race->memory, id);
        if (found && found < least)
            g_error("a stale copy of product %d", id);
        if (version && turn % 3)
            put(race->memory, id, version, stamp);
        else if (version)
            preload(race->memory, id, version, stamp);
        put(race->memory, RACED + race->scanned++ % CAPACITY, 1002, RACE_CHANGES); // evicts and compacts
    }
    return NULL;
}

static void race_with(bool takes_changes) {
    size_t mark = scope_mark();
    struct race race = {.memory = memory_with(BUDGET / 16, takes_changes)};
    memory_release(race.memory, UINT64_MAX);
    pthread_t threads[3];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        expect(pthread_create(&threads[i], NULL, read_in_race, &race) == 0);
    for (uint64_t revision = 1; revision <= RACE_CHANGES; revision++) {
        int id = (int)(revision * 5 / 3 % RACED);
        race.committed[id] = revision;
        race.head = revision;
        if (revision % 1000)
            apply(race.memory, id, revision);
        else
            memory_restart(race.memory, (struct floor){EPOCH, revision}, NULL, 0, 0);
        race.applied[id] = revision;
        if (revision % 97 == 0)
            memory_drop(race.memory, KEY(id));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
    assert_in_range(metric_value(METRIC_MEMORY_BYTES), 1, BUDGET / 16);
    scope_release(mark);
    assert_int_equal(metric_value(METRIC_MEMORY_BYTES), 0);
    assert_int_equal(metric_value(METRIC_MEMORY_ENTRIES), 0);
}

TEST(readers_see_no_torn_or_stale_copy_while_others_store_void_and_evict) {
    race_with(false);
    race_with(true);
}

enum { LONG_PLAN = 4000, REWRITES = 40000 };

static void *rewrite_long_plan(void *memory) {
    char plan[LONG_PLAN + 1] = "";
    for (uint64_t version = 1; version <= REWRITES; version++) {
        struct logged_change change = {.key = KEY(1), .price = price_of(version)};
        change.price.plan = memset(plan, (int)('a' + version % 26), LONG_PLAN);
        memory_apply(memory, &change, 0);
    }
    return NULL;
}

// A long record keeps the reader in the middle of its copy for most of the time.
TEST(a_copy_that_a_writer_overtakes_is_made_again) {
    struct memory *memory = memory_with(BUDGET, true);
    pthread_t writer;
    expect(pthread_create(&writer, NULL, rewrite_long_plan, memory) == 0);
    int torn = 0;
    for (uint64_t version = 0; version < REWRITES;) {
        struct entry *entry = memory_get(memory, KEY(1), MEMORY_HELD_TOO, 0, NULL, NULL);
        version = entry ? entry->price.version : 0;
        torn += entry && entry->price.plan[LONG_PLAN - 1] != (char)('a' + version % 26);
        entry_unref(entry);
    }
    pthread_join(writer, NULL);
    assert_int_equal(torn, 0);
}
