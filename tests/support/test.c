#include "support/test.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct owned {
    void *thing;
    void (*release)(void *);
};

struct test_case {
    const char *name;
    void (*body)(void);
};

// cmocka leaves a failed test by longjmp, so the scope cannot live on the test's stack.
static struct {
    pthread_mutex_t lock; // guards `owned` and `kept`
    GArray *owned, *kept, *cases;
    void (*after_all)(void);
    bool in_test, failed, skipped;
} run = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void release_down_to(GArray *things, size_t mark) {
    for (;;) {
        pthread_mutex_lock(&run.lock);
        struct owned last = {0};
        if (things->len > mark) {
            last = g_array_index(things, struct owned, things->len - 1);
            g_array_set_size(things, things->len - 1);
        }
        pthread_mutex_unlock(&run.lock);
        if (!last.release)
            return;
        last.release(last.thing);
    }
}

static void release_at_exit(void) {
    run.skipped = true; // too late for checks
    release_down_to(run.owned, 0);
    release_down_to(run.kept, 0);
}

__attribute__((constructor(101))) static void set_up_program(void) {
    run.owned = g_array_new(false, false, sizeof(struct owned));
    run.kept = g_array_new(false, false, sizeof(struct owned));
    run.cases = g_array_new(false, false, sizeof(struct test_case));
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    atexit(release_at_exit);
}

void *scope_own(void *thing, void (*release)(void *)) {
    struct owned owned = {thing, release};
    pthread_mutex_lock(&run.lock);
    g_array_append_val(run.owned, owned);
    pthread_mutex_unlock(&run.lock);
    return thing;
}

void *scope_alloc(size_t size) {
    return scope_own(g_malloc0(size), g_free);
}

static void close_fd(void *fd) {
    close(GPOINTER_TO_INT(fd));
}

int scope_own_fd(int fd) {
    expect(fd >= 0);
    scope_own(GINT_TO_POINTER(fd), close_fd);
    return fd;
}

size_t scope_mark(void) {
    pthread_mutex_lock(&run.lock);
    size_t mark = run.owned->len;
    pthread_mutex_unlock(&run.lock);
    return mark;
}

void scope_release(size_t mark) {
    release_down_to(run.owned, mark);
}

void scope_keep(size_t mark) {
    pthread_mutex_lock(&run.lock);
    g_array_append_vals(run.kept, &g_array_index(run.owned, struct owned, mark),
                        run.owned->len - (guint)mark);
    g_array_set_size(run.owned, (guint)mark);
    pthread_mutex_unlock(&run.lock);
}

bool scope_abandoned(void) {
    return run.failed || run.skipped;
}

bool scope_failed(void) {
    return run.failed;
}

void test_register(const char *name, void (*body)(void)) {
    struct test_case test = {name, body};
    g_array_append_val(run.cases, test);
}

void test_after_all(void (*check)(void)) {
    run.after_all = check;
}

// Stopping what the test started is part of the test: an instance that exits uncleanly fails it.
static void run_case(void **state) {
    const struct test_case *test = *state;
    run.in_test = true;
    test->body();
    scope_release(0);
    run.in_test = false;
}

static int clean_up_case(void **state) {
    (void)state;
    run.failed = run.in_test && !run.skipped;
    run.in_test = false;
    scope_release(0);
    run.failed = run.skipped = false;
    return 0;
}

int test_run_all(const char *glob) {
    g_autofree struct CMUnitTest *tests = g_new0(struct CMUnitTest, run.cases->len + 1);
    size_t count = 0;
    for (guint i = 0; i < run.cases->len; i++) {
        struct test_case *test = &g_array_index(run.cases, struct test_case, i);
        if (g_pattern_match_simple(glob, test->name))
            tests[count++] = (struct CMUnitTest){test->name, run_case, NULL, clean_up_case, test};
    }
    if (count == 0)
        test_fail("no test matches %s", glob);
    int failures = _cmocka_run_group_tests(program_invocation_short_name, tests, count, NULL, NULL);
    if (run.after_all)
        run.after_all();
    return failures != 0;
}

void test_fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (gettid() != getpid())
        _exit(1);
    if (run.in_test)
        _fail(file, line);
    run.failed = true;
    exit(1);
}

void test_skip(const char *why) {
    printf("skipped: %s\n", why);
    run.skipped = true;
    if (run.in_test)
        skip();
    exit(0);
}

void test_poll_at(const char *file, int line, int64_t limit, const char *condition) {
    if (now_ms() > limit)
        test_fail_at(file, line, "gave up waiting for %s", condition);
    sleep_ms(10);
}

void expect_text_at(const char *file, int line, const char *text, const char *wanted) {
    if (g_strcmp0(text, wanted) != 0)
        test_fail_at(file, line, "expected \"%s\", got \"%s\"", wanted ? wanted : "(null)",
                     text ? text : "(null)");
}

void expect_part_at(const char *file, int line, const char *text, const char *part, bool wanted) {
    if ((text && strstr(text, part)) != wanted)
        test_fail_at(file, line, "expected %s\"%s\" in: %.4000s", wanted ? "" : "no ", part,
                     text ? text : "(null)");
}

const char *fmt(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return scope_own(text, g_free);
}

const char *repeated(const char *text, size_t times) {
    char *all = scope_alloc(strlen(text) * times + 1);
    for (char *end = all; times > 0; times--)
        end = g_stpcpy(end, text);
    return all;
}

int64_t now_ms(void) {
    return g_get_monotonic_time() / 1000;
}

void sleep_ms(int64_t ms) {
    if (ms > 0)
        g_usleep((gulong)ms * 1000);
}

GRand *seeded_random(void) {
    const char *seed = getenv("PRICED_TEST_SEED");
    return scope_own(g_rand_new_with_seed(seed ? (guint32)strtoul(seed, NULL, 10) : 1),
                     (GDestroyNotify)g_rand_free);
}

const char *random_amount(GRand *random, unsigned decimals) {
    unsigned whole = (unsigned)g_rand_int_range(random, 1, 16);
    char *text = scope_alloc(whole + decimals + 2);
    for (unsigned i = 0; i < whole + (decimals ? decimals + 1 : 0); i++)
        text[i] = (char)(i == whole ? '.' : '0' + g_rand_int_range(random, i == 0 && whole > 1, 10));
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(path);
}

const char *temp_folder(void) {
    char *path = g_dir_make_tmp("priced-XXXXXX", NULL);
    if (!path)
        test_fail("cannot make a folder in %s", g_get_tmp_dir());
    return scope_own(path, remove_folder);
}

const char *temp_file(const char *name, const char *content) {
    const char *path = fmt("%s/%s", temp_folder(), name);
    expect(g_file_set_contents_full(path, content, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

const char *file_text(const char *path) {
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        test_fail("cannot read %s", path);
    return scope_own(text, g_free);
}

const char *source_path(const char *relative) {
    return fmt("%s/%s", TEST_SOURCE_FOLDER, relative);
}
