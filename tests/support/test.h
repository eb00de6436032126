// Test cases, failures, and the scope that owns everything a test starts or allocates.
//
// A test program is a file of TEST(name) { ... } blocks; main() comes from this library, and its optional
// argument is a glob of test names. A failed check jumps out of the test, so tests free nothing: whatever
// the support library returns lives until the test ends and is then released, newest first.
//
// A program with a main() of its own may use the library too. There a failure prints and exits with 1, and
// scope_release(0) does what the end of a test does. Checks belong on the main thread.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name)                                                   \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        test_register(#name, name);                                  \
    }                                                                \
    static void name(void)

// A NULL-terminated list of strings. Wherever one is taken, NULL stands for the empty list.
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// How long the library waits for something that must happen. Generous, since machines are loaded.
enum { PATIENCE_MS = 30000 };

#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define expect(condition) ((condition) ? (void)0 : test_fail("expected %s", #condition))
#define expect_text(text, wanted) expect_text_at(__FILE__, __LINE__, text, wanted)
#define expect_contains(text, part) expect_part_at(__FILE__, __LINE__, text, part, true)
#define expect_lacks(text, part) expect_part_at(__FILE__, __LINE__, text, part, false)

// Polls until the condition holds; fails the test if it has not within the time.
#define eventually(condition) eventually_within(PATIENCE_MS, condition)
#define eventually_within(ms, condition)                  \
    for (int64_t limit_ = now_ms() + (ms); !(condition);) \
    test_poll_at(__FILE__, __LINE__, limit_, #condition)

G_GNUC_NORETURN void test_skip(const char *why);

// printf into a string that the scope owns.
const char *fmt(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *repeated(const char *text, size_t times);
int64_t now_ms(void); // monotonic
void sleep_ms(int64_t ms);
// The same numbers on every run, unless PRICED_TEST_SEED gives another seed.
GRand *seeded_random(void);
// An amount of 1 to 15 digits before the point, written as priced writes it.
const char *random_amount(GRand *random, unsigned decimals);

// Calls release(thing) when the test ends, passed or failed. Returns thing. Any thread may call it.
void *scope_own(void *thing, void (*release)(void *));
void *scope_alloc(size_t size); // zeroed
int scope_own_fd(int fd);
// scope_release(mark) releases early what was created since scope_mark(), for long loops.
size_t scope_mark(void);
void scope_release(size_t mark);
// Keeps what was created since the mark until the program exits.
void scope_keep(size_t mark);
// For release functions: true when the test has failed or was skipped, so that checks are pointless.
bool scope_abandoned(void);
bool scope_failed(void);

const char *temp_folder(void); // new, empty, private, and removed with the scope
const char *temp_file(const char *name, const char *content);
const char *file_text(const char *path);
const char *source_path(const char *relative); // a file of the checkout, such as "docs/api.md"

// For the macros above and the rest of this library.
void test_register(const char *name, void (*body)(void));
void test_after_all(void (*check)(void));
int test_run_all(const char *glob);
G_GNUC_NORETURN void test_fail_at(const char *file, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);
void test_poll_at(const char *file, int line, int64_t limit, const char *condition);
void expect_text_at(const char *file, int line, const char *text, const char *wanted);
void expect_part_at(const char *file, int line, const char *text, const char *part, bool wanted);
