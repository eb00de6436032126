// Stages the classic cache races against each recipe of the lab server and against priced, and prints who
// served the old price. Every cell gets two new instances, A and B, and one product that goes from 100 to
// 10. Fails if priced ever serves 100.
#include <stdio.h>

#include "lab/launch.h"

#define PRODUCT "42"
#define OLD_PRICE "100.00"
#define NEW_PRICE "10.00"

enum {
    SHORT_STALL_MS = 200,
    PAST_DELAYED_DELETE_MS = 700,
    PAST_LOCK_LEASE_MS = 3500,
    CROWD = 50,
};

struct stage {
    struct stack s;
    int64_t began_ms;
    GString *timeline;
};

static void note(const struct stage *stage, const char *event) {
    g_string_append_printf(stage->timeline, "  %5d ms  %s\n", (int)(now_ms() - stage->began_ms), event);
}

static bool reads_old_price(const struct stage *stage, struct instance *instance, const char *name) {
    struct reply *reply = expect_status(price_get(instance, PRODUCT), 200);
    const char *price = reply_text(reply, "/price");
    note(stage, fmt("a new reader on %s gets %s (%s)", name, price, reply_header(reply, "Cache-Status")));
    return !g_str_equal(price, NEW_PRICE);
}

static bool either_reads_old_price(const struct stage *stage) {
    bool old_on_a = reads_old_price(stage, stage->s.a, "A");
    return reads_old_price(stage, stage->s.b, "B") || old_on_a;
}

static const char *verdict(bool old_at_first, bool old_later) {
    if (old_later)
        return "100 for good";
    return old_at_first ? "100 briefly" : "10";
}

// Call it once the write has been answered.
static const char *judge(const struct stage *stage) {
    bool old_at_first = either_reads_old_price(stage);
    sleep_ms(PAST_DELAYED_DELETE_MS);
    return verdict(old_at_first, either_reads_old_price(stage));
}

// A lock may keep the call waiting, so this gives up after a short stall.
static void let_it_run(const struct call *call) {
    for (int64_t end = now_ms() + SHORT_STALL_MS; !call_done(call) && now_ms() < end;)
        sleep_ms(5);
}

static const char *slow_reader(const struct stage *stage) {
    struct tap *load = proxy_hold_reply(stage->s.a->mysql, "/* load */");
    struct call *reader = price_get_begin(stage->s.a, PRODUCT);
    tap_wait(load, 1);
    struct call *writer = price_put_begin(stage->s.b, PRODUCT, NEW_PRICE);
    let_it_run(writer);
    tap_release(load);
    call_finish(reader);
    expect_success(call_finish(writer));
    return judge(stage);
}

static const char *frozen_reader(const struct stage *stage) {
    struct tap *load = proxy_hold_reply(stage->s.a->mysql, "/* load */");
    note(stage, "a reader on A misses");
    struct call *reader = price_get_begin(stage->s.a, PRODUCT);
    tap_wait(load, 1);
    instance_freeze(stage->s.a);
    tap_release(load);
    note(stage, "MySQL sends it 100; A freezes before it can fill the cache");
    note(stage, "a writer on B sets 10");
    note(stage, fmt("the writer is answered %d", price_set(stage->s.b, PRODUCT, NEW_PRICE)->status));
    sleep_ms(PAST_DELAYED_DELETE_MS);
    instance_thaw(stage->s.a);
    call_finish(reader);
    note(stage, "A has woken, holding 100, and finished the old read");
    return judge(stage);
}

static const char *slow_commit(const struct stage *stage) {
    struct tap *commit = proxy_hold_request(stage->s.b->mysql, "/* commit */");
    struct call *writer = price_put_begin(stage->s.b, PRODUCT, NEW_PRICE);
    tap_wait(commit, 1);
    struct call *reader = price_get_begin(stage->s.a, PRODUCT);
    let_it_run(reader);
    tap_release(commit);
    call_finish(reader);
    expect_success(call_finish(writer));
    return judge(stage);
}

// Nobody was told that this write succeeded, so only the lasting outcome counts.
static const char *writer_dies(const struct stage *stage) {
    expect_price(price_get(stage->s.a, PRODUCT), OLD_PRICE);
    struct tap *commit = proxy_hold_reply(stage->s.b->mysql, "/* commit */");
    price_put_begin(stage->s.b, PRODUCT, NEW_PRICE);
    tap_wait(commit, 1);
    eventually(db_number(stage->s.db, "SELECT COUNT(*) FROM prices WHERE price = " NEW_PRICE) == 1);
    instance_kill(stage->s.b);
    sleep_ms(PAST_LOCK_LEASE_MS);
    return verdict(false, reads_old_price(stage, stage->s.a, "A"));
}

static const char *redis_restarts(const struct stage *stage) {
    expect_price(price_get(stage->s.a, PRODUCT), OLD_PRICE);
    eventually(cache_command(stage->s.cache, "GET lab:" PRODUCT) || cache_entry(stage->s.cache, PRODUCT));
    cache_command(stage->s.cache, "SAVE");
    price_set(stage->s.b, PRODUCT, NEW_PRICE);
    sleep_ms(PAST_DELAYED_DELETE_MS);
    cache_restart(stage->s.cache);
    return judge(stage);
}

// With no product, each reader asks for another unknown one.
static void send_crowd(struct instance *const *instances, const char *product) {
    struct call *readers[CROWD];
    for (int i = 0; i < CROWD; i++)
        readers[i] = price_get_begin(instances[i % 2], product ? product : unique_id());
    for (int i = 0; i < CROWD; i++)
        expect_status(call_finish(readers[i]), product ? 200 : 404);
}

static const char *stampede(const struct stage *stage) {
    struct instance *instances[] = {stage->s.a, stage->s.b};
    for (int i = 0; i < 2; i++)
        proxy_delay(instances[i]->mysql, 40);
    send_crowd(instances, NULL); // opens pooled connections, as earlier traffic would have
    struct tap *loads[] = {proxy_count(stage->s.a->mysql, "/* load */"),
                           proxy_count(stage->s.b->mysql, "/* load */")};
    send_crowd(instances, PRODUCT);
    int count = tap_count(loads[0]) + tap_count(loads[1]);
    return fmt("%d load%s", count, count == 1 ? "" : "s");
}

static const struct race {
    const char *name, *story;
    const char *(*run)(const struct stage *);
} races[] = {
    {"slow reader", "a reader has loaded 100, and stalls for 200 ms while 10 is written", slow_reader},
    {"frozen reader", "its whole instance freezes until well after the write is answered", frozen_reader},
    {"slow commit", "a reader arrives while the write is on its way to MySQL", slow_commit},
    {"writer dies", "the writer is killed just after its commit; read 3.5 s later", writer_dies},
    {"Redis restart", "after the write, Redis restarts from an earlier snapshot", redis_restarts},
    {"stampede", "no write: MySQL reads caused by 50 readers of one cold product", stampede},
};

static const struct contender {
    const char *name, *recipe;
    bool in_timeline;
} contenders[] = {
    {"cache-aside", "cache-aside", true},
    {"delete first", "delete-first", false},
    {"delayed double delete", "double-delete", false},
    {"mutex, second check", "mutex", false},
    {"read-write lock", "read-write-lock", true},
    {"priced", NULL, true},
};

// Prints one cell of the table, and returns whether the old price was served.
static bool play(const struct contender *contender, const struct race *race, GString *timelines) {
    struct db *db = db_shared();
    size_t mark = scope_mark();
    struct stage stage = {.s = {db, cache_start(NULL)}, .timeline = g_string_new(NULL)};
    stage.s.a = lab_start(contender->recipe, db, stage.s.cache, NULL);
    stage.s.b = lab_start(contender->recipe, db, stage.s.cache, NULL);
    price_set(stage.s.b, PRODUCT, OLD_PRICE);
    if (g_strcmp0(contender->recipe, "double-delete") == 0)
        sleep_ms(PAST_DELAYED_DELETE_MS);

    stage.began_ms = now_ms();
    const char *outcome = race->run(&stage);
    printf("%-15s", outcome);
    fflush(stdout);
    bool old = g_str_has_prefix(outcome, "100 ");
    if (race->run == frozen_reader && contender->in_timeline)
        g_string_append_printf(timelines, "\n%s\n%s", contender->name, stage.timeline->str);
    g_string_free(stage.timeline, true);
    scope_release(mark);
    return old;
}

int main(void) {
    printf("A price goes from 100 to 10. What do readers get once the write is done?\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(races); i++)
        printf("  %-15s%s\n", races[i].name, races[i].story);
    printf("\n%-24s", "");
    for (size_t i = 0; i < G_N_ELEMENTS(races); i++)
        printf("%-15s", races[i].name);

    g_autoptr(GString) timelines = g_string_new(NULL);
    bool priced_failed = false;
    for (size_t row = 0; row < G_N_ELEMENTS(contenders); row++) {
        printf("\n%-24s", contenders[row].name);
        for (size_t i = 0; i < G_N_ELEMENTS(races); i++)
            priced_failed |= play(&contenders[row], &races[i], timelines) && !contenders[row].recipe;
    }
    printf("\n\n\"For good\": still there after every delayed delete, so until it expires in an hour.\n"
           "\nThe frozen reader, step by step:\n%s",
           timelines->str);
    return priced_failed;
}
