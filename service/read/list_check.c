#include "read/list_check.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "mysql/lists.h"

enum { LEASE_WAIT_MS = 200, LEASE_POLL_MS = 2 };

/* The checks that go to one store. */
struct question {
    GQueue waiting, asked;
    const struct price_lists *lists; /* as they were when it was sent */
};

struct list_checker {
    struct coherence *coherence;
    struct steps *steps;
    GQueue awaiting_lease;
    struct event *tick;

    struct question redis;
    struct step step;
    struct view view;
    uint64_t applied;

    struct question mysql;
    struct db_call call;
    bool is_current;
};

/* False if one is under way, or nobody waits. */
static bool begin(struct list_checker *checker, struct question *question) {
    if (question->lists || question->waiting.length == 0)
        return false;
    question->asked = queue_take(&question->waiting);
    question->lists = snapshot_get(&checker->coherence->lists);
    return true;
}

/* The request will go by the latest lists. If the answer is about earlier ones, it starts again. */
static void answer(struct list_checker *checker, const struct question *question, struct list_check *check,
                   enum list_check_result result) {
    if (question->lists == checker->coherence->lists.current)
        check->done(check, result);
    else
        list_checker_submit(checker, check);
}

static void ask_mysql(struct list_checker *checker) {
    if (begin(checker, &checker->mysql))
        db_call_send(&checker->call);
}

static enum db_result read_nonce(struct db_call *call, struct db *db) {
    struct list_checker *checker = CONTAINER_OF(call, struct list_checker, call);
    return lists_are_current(db, checker->mysql.lists, &checker->is_current);
}

static void on_mysql_answer(struct db_call *call) {
    struct list_checker *checker = CONTAINER_OF(call, struct list_checker, call);
    enum list_check_result result = checker->is_current ? LISTS_CURRENT : LISTS_CHANGED;
    for (struct list_check *check; (check = queue_pop(&checker->mysql.asked));)
        answer(checker, &checker->mysql, check, call->result == DB_CALL_OK ? result : LISTS_UNKNOWN);
    g_clear_pointer(&checker->mysql.lists, price_lists_unref);
    ask_mysql(checker);
}

static bool depends_on(const struct price_lists *lists, const char *name, const char *changed) {
    if (!name || strcmp(name, changed) == 0 || strcmp(changed, EVERY_LIST) == 0)
        return true;
    for (const struct price_list *list = price_lists_find(lists, name); list; list = list->fallback)
        if (strcmp(list->name, changed) == 0)
            return true;
    return false;
}

/* `note` is the witness's note of list changes, which server.lua describes. */
static enum list_check_result judge(const struct list_checker *checker, const char *note, const char *name) {
    uint64_t whole;
    uint64_t since;
    uint64_t revision;
    if (!text_take_number(&note, ' ', &whole) || !text_take_number(&note, ' ', &since))
        return LISTS_UNKNOWN;
    while (*note) {
        char changed[LIST_NAME_MAX + 1];
        size_t length = strcspn(note, ":");
        g_strlcpy(changed, note, MIN(length + 1, sizeof changed));
        note += length + (note[length] == ':');
        if (!text_take_number(&note, ' ', &revision))
            return LISTS_UNKNOWN;
        if (revision > checker->applied && depends_on(checker->redis.lists, name, changed))
            return LISTS_CHANGED;
    }
    if (since > checker->applied)
        return LISTS_CHANGED;
    return whole ? LISTS_CURRENT : LISTS_UNKNOWN;
}

static void ask_redis(struct list_checker *checker);

/* As with an entry, another server than the last good heartbeat saw may have missed a change. What it does
 * know of has happened all the same.
 *
 * A write is answered only once it has raised the witness, or once this instance has applied it. Release
 * 0.1.0 can leave the witness too low when a write changes nothing. */
static void on_redis_answer(struct step *step) {
    struct list_checker *checker = CONTAINER_OF(step, struct list_checker, step);
    bool trusted = step->result == STEP_GO && checker->view.may_fall_back &&
                   redis_identity_is_confirmed(checker->coherence->redis_identity,
                                               checker->view.redis_identity_generation, step->mark);
    bool lacks_no_write = step->position.revision <= checker->applied && !checker->coherence->older_instance;
    for (struct list_check *check; (check = queue_pop(&checker->redis.asked));) {
        enum list_check_result result =
            step->result == STEP_GO ? judge(checker, step->note, check->name) : LISTS_UNKNOWN;
        if (result == LISTS_CURRENT && !trusted)
            result = LISTS_UNKNOWN;
        if (result == LISTS_CURRENT && lacks_no_write)
            result = LISTS_AND_MEMORY_CURRENT;
        if (result == LISTS_UNKNOWN && !check->hurries)
            queue_push(&checker->mysql.waiting, &check->link, check);
        else
            answer(checker, &checker->redis, check, result);
    }
    g_clear_pointer(&checker->redis.lists, price_lists_unref);
    ask_redis(checker);
    ask_mysql(checker);
}

/* The view comes before the revision, and that before the lists, so the lists have every change up to it. */
static void ask_redis(struct list_checker *checker) {
    if (checker->redis.lists)
        return;
    checker->view = coherence_view_without_lease(checker->coherence, clock_ms());
    checker->applied = floors_revision(checker->coherence->floors);
    if (begin(checker, &checker->redis))
        steps_submit(checker->steps, &checker->step, STEP_LISTS, on_redis_answer);
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct list_checker *checker = context;
    struct coherence *coherence = checker->coherence;
    /* Read before the lease, so that a heartbeat which succeeds meanwhile cancels `overdue_after`. */
    int64_t last_heartbeat_at = coherence->log_read_at;
    int64_t now = clock_ms();
    for (struct list_check *check; (check = g_queue_peek_head(&checker->awaiting_lease));) {
        bool leased = coherence_view(coherence, now).leased;
        if (!leased && !coherence_mysql_is_down(coherence) && now - check->started_at < LEASE_WAIT_MS) {
            timer_start(checker->tick, LEASE_POLL_MS);
            break;
        }
        queue_pop(&checker->awaiting_lease);
        if (!leased)
            coherence->overdue_after = last_heartbeat_at;
        if (leased || (check->hurries && !coherence->redis_up))
            check->done(check, leased ? LISTS_CURRENT : LISTS_UNKNOWN);
        else
            queue_push(&checker->redis.waiting, &check->link, check);
    }
    ask_redis(checker);
}

void list_checker_submit(struct list_checker *checker, struct list_check *check) {
    check->started_at = clock_ms();
    if (checker->awaiting_lease.length == 0)
        event_active(checker->tick, 0, 0);
    queue_push(&checker->awaiting_lease, &check->link, check);
}

struct list_checker *list_checker_new(const struct read_path *path, struct steps *steps, struct loop *loop) {
    struct list_checker *checker = g_new(struct list_checker, 1);
    *checker = (struct list_checker){
        .coherence = path->coherence,
        .steps = steps,
        .tick = evtimer_new(loop_base(loop), on_tick, checker),
        .call = {.pool = path->loads, .origin = loop, .run = read_nonce, .done = on_mysql_answer}};
    return checker;
}

void list_checker_free(struct list_checker *checker) {
    event_free(checker->tick);
    g_free(checker);
}
