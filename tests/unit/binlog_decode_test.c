// The binlog decoder on events built here, whole and damaged. The integration tests feed it real ones.
#include "binlog/decoder.h"
#include "price/key.h"
#include "support/test.h"

struct event {
    uint8_t type;
    const char *body;
    size_t size;
};

#define EVENT(type, body) ((struct event){type, body, sizeof(body) - 1})
#define QUERY(database, text) EVENT(2, "\0\0\0\0\0\0\0\0\4\0\0\0\0" database "\0" text)
#define BEGIN QUERY("shop", "BEGIN")
#define XID EVENT(16, "\0\0\0\0\0\0\0\0")
#define TABLE "\7\0\0\0\0\0\0\0"

// VARBINARY(128), DECIMAL(4, 2), CHAR(3), VARBINARY(32)
#define COLUMNS "\4\17\366\376\17\10\200\0\4\2\376\3\40\0\0"
#define MAP_PRICES EVENT(19, TABLE "\4shop\0\6prices\0" COLUMNS)
#define MAP_COUNTER EVENT(19, "\10\0\0\0\0\0\0\0\4shop\0\17prices_revision\0\1\1\0\0")
#define ROW(id) "\0\1" id "\212\0\3CNY\2eu"
#define INSERT EVENT(23, TABLE "\4\17" ROW("a") ROW("b"))
#define MINIMAL_UPDATE EVENT(31, TABLE "\4\0xx\4\11\1\0\1a\2eu\0\1c")

static void release(void *binlog) {
    binlog_clear(binlog);
    g_free(binlog);
}

static struct binlog *decoder(void) {
    struct binlog *binlog = g_new(struct binlog, 1);
    binlog_init(binlog, "shop", 0, 3);
    return scope_own(binlog, release);
}

// In a block of the exact size, so that the address sanitizer sees any read past the end.
static enum binlog_result feed(struct binlog *binlog, struct event event, GRand *damage) {
    enum { HEADER = 19 };
    size_t size = HEADER + event.size;
    g_autofree uint8_t *whole = g_malloc0(size);
    whole[4] = event.type;
    memcpy(whole + HEADER, event.body, event.size);
    while (damage && g_rand_int_range(damage, 0, 3) == 0)
        whole[g_rand_int_range(damage, 0, (int)size)] = (uint8_t)g_rand_int(damage);
    if (damage && g_rand_int_range(damage, 0, 8) == 0)
        size = (size_t)g_rand_int_range(damage, 1, (int)size);
    g_autofree uint8_t *bytes = g_memdup2(whole, size);
    return binlog_decode(binlog, bytes, size);
}

// What the last event leads to; those before it must lead to nothing.
#define DECODE(binlog, ...)                       \
    decode(binlog, (struct event[]){__VA_ARGS__}, \
           sizeof((struct event[]){__VA_ARGS__}) / sizeof(struct event))

static const char *decode(struct binlog *binlog, const struct event *events, size_t count) {
    for (size_t i = 0; i + 1 < count; i++)
        expect(feed(binlog, events[i], NULL) == BINLOG_NOTHING);
    enum binlog_result result = feed(binlog, events[count - 1], NULL);
    const char *text = result == BINLOG_SWEEP ? "sweep" : result == BINLOG_REOPEN ? "reopen" : "";
    for (unsigned i = 0; result == BINLOG_KEYS && i < binlog->keys->len; i++)
        text = fmt("%s%s%s", text, i ? " " : "", (char *)binlog->keys->pdata[i]);
    return text;
}

TEST(keys_come_at_the_end_of_their_transaction) {
    struct binlog *binlog = decoder();
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, INSERT, XID), "eu:a eu:b");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, MINIMAL_UPDATE, QUERY("shop", "COMMIT")), "eu:a eu:c");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, EVENT(23, TABLE "\4\1\0\1d"), XID), "default:d");
    expect_text(DECODE(binlog, BEGIN, XID), "");
}

TEST(a_transaction_that_takes_the_counter_is_the_services_own) {
    struct binlog *binlog = decoder();
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, INSERT, MAP_COUNTER, XID), "");
    expect_text(DECODE(binlog, BEGIN, QUERY("shop", "DELETE FROM prices"),
                       QUERY("shop", "UPDATE prices_revision SET head = 1"), XID),
                "");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, INSERT, XID), "eu:a eu:b");
}

TEST(other_tables_and_databases_are_ignored) {
    struct binlog *binlog = decoder();
    expect_text(DECODE(binlog, BEGIN, EVENT(19, TABLE "\4blog\0\6prices\0" COLUMNS), INSERT, XID), "");
    expect_text(DECODE(binlog, QUERY("blog", "TRUNCATE prices")), "");
    expect_text(DECODE(binlog, QUERY("shop", "ALTER TABLE old_prices RENAME prices2")), "");
    expect_text(DECODE(binlog, QUERY("blog", "truncate `shop`.`PRICES`")), "reopen");
}

TEST(what_names_no_keys_asks_for_a_sweep) {
    struct binlog *binlog = decoder();
    expect_text(DECODE(binlog, BEGIN, QUERY("shop", "UPDATE prices SET price = 1"), XID), "sweep");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, EVENT(166, TABLE "zipped"), XID), "sweep");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, EVENT(23, TABLE "\4\17\0\1a\212"), XID), "sweep");
    expect_text(DECODE(binlog, BEGIN, MAP_PRICES, EVENT(25, TABLE "\4\1\0\1a"), XID), "sweep");
    struct event unknown_type = EVENT(19, TABLE "\4shop\0\6prices\0\4\17\144\376\17\6\200\0\376\3\40\0\0");
    expect_text(DECODE(binlog, BEGIN, unknown_type, INSERT, XID), "sweep");
    expect_text(DECODE(binlog, EVENT(40, "zipped")), "reopen");
    expect_text(DECODE(binlog, EVENT(99, "")), "reopen");
}

TEST(a_huge_transaction_takes_bounded_memory) {
    struct binlog *binlog = decoder();
    DECODE(binlog, BEGIN, MAP_PRICES);
    for (int i = 0; i < BINLOG_MOST_KEYS; i++)
        feed(binlog, INSERT, NULL);
    expect(binlog->keys->len <= BINLOG_MOST_KEYS + 2);
    expect_text(DECODE(binlog, XID), "sweep");
}

TEST(damaged_events_yield_only_valid_keys) {
    const struct event events[] = {BEGIN, MAP_PRICES, INSERT, MINIMAL_UPDATE, QUERY("shop", "SAVEPOINT a"),
                                   XID};
    GRand *random = seeded_random();
    int verdicts[BINLOG_REOPEN + 1] = {0};
    for (int round = 0; round < 50000; round++) {
        size_t mark = scope_mark();
        struct binlog *binlog = decoder();
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
            verdicts[feed(binlog, events[i], random)]++;
        for (unsigned i = 0; i < binlog->keys->len; i++) {
            const char *id = key_id(key_view(binlog->keys->pdata[i]));
            expect(product_id_fault(id, strlen(id)) == NULL);
        }
        scope_release(mark);
    }
    expect(verdicts[BINLOG_KEYS] > 0 && verdicts[BINLOG_SWEEP] > 0 && verdicts[BINLOG_REOPEN] > 0);
}
