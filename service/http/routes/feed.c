#include "http/routes/feed.h"

#include "base/clock.h"
#include "base/util.h"
#include "http/routes/handlers.h"
#include "http/routes/paging.h"

#include <string.h>

enum {
    MOST_WAIT_SECONDS = 60,
    TICK_MS = 20,
    MOST_BYTES_PER_ANSWER = 4 << 20, /* of copies of one page; the remaining followers get the next query */
};

struct question {
    const struct price_list *list;
    struct cursor cursor;
    unsigned limit;
    bool from_now;
};

struct long_poll {
    GList link;
    struct request *request;
    struct question question;
    int64_t gives_up_at;
    uint64_t list_revision; /* as of the last tick, so a stream of writes costs a query a tick */
    uint64_t looked_at;     /* what that was before the last query that it shared */
    bool in_query;
    bool has_looked; /* an empty page would be a true answer */
    bool is_behind;  /* the log goes on after its cursor */
    uint64_t turn;   /* of that query; the lowest goes next */
};

struct feed {
    const struct worker_context *worker;
    GQueue polls; /* oldest first */
    struct event *tick;
    uint64_t turns;

    bool querying;
    struct question question;
    struct db_call call;
    struct page page;
    GString *body;
};

static void leave(struct feed *feed, struct long_poll *poll) {
    g_queue_unlink(&feed->polls, &poll->link);
}

static void answer_empty(struct feed *feed, struct long_poll *poll) {
    GString *body = g_string_new(CHANGES_OPENING);
    paging_end_changes(body, &poll->question.cursor, poll->is_behind);
    leave(feed, poll);
    request_reply_json(poll->request, 200, body);
}

static bool is_due(const struct long_poll *poll) {
    return !poll->has_looked || poll->is_behind || poll->looked_at != poll->list_revision;
}

static bool asks_the_same(const struct question *a, const struct question *b) {
    return a->list == b->list && memcmp(&a->cursor, &b->cursor, sizeof a->cursor) == 0 &&
           a->limit == b->limit && a->from_now == b->from_now;
}

/* Nobody joins a query that is under way: it may have begun before a write that the newcomer knows of. */
static void query_next(struct feed *feed) {
    if (feed->querying)
        return;
    const struct long_poll *first = NULL;
    for (const GList *link = feed->polls.head; link; link = link->next) {
        const struct long_poll *poll = link->data;
        if (is_due(poll) && (!first || poll->turn < first->turn))
            first = poll;
    }
    if (!first)
        return;
    feed->querying = true;
    feed->question = first->question;
    feed->turns++;
    for (const GList *link = feed->polls.head; link; link = link->next) {
        struct long_poll *poll = link->data;
        poll->in_query = asks_the_same(&poll->question, &feed->question);
        if (poll->in_query) {
            poll->looked_at = poll->list_revision;
            poll->turn = feed->turns;
        }
    }
    db_call_send(&feed->call);
}

static enum db_result read_page(struct db_call *call, struct db *db) {
    struct feed *feed = CONTAINER_OF(call, struct feed, call);
    struct page *page = &feed->page;
    *page = (struct page){.list = feed->question.list->name,
                          .limit = feed->question.limit,
                          .cursor = feed->question.cursor,
                          .on_change = paging_add_change,
                          .context = g_string_assign(feed->body, CHANGES_OPENING)};
    enum db_result result = feed->question.from_now ? pages_read_head(db, page) : pages_read_feed(db, page);
    paging_end_changes(feed->body, &page->cursor, page->has_more);
    return result;
}

static void take_page(struct feed *feed, struct long_poll *poll, size_t *copied) {
    const struct page *page = &feed->page;
    if (paging_reply_failure(poll->request, feed->call.result, page)) {
        leave(feed, poll);
    } else if (page->count == 0) {
        poll->question.cursor = page->cursor;
        poll->question.from_now = false;
        poll->has_looked = true;
        poll->is_behind = page->has_more;
        if (clock_ms() >= poll->gives_up_at)
            answer_empty(feed, poll);
    } else if (*copied < MOST_BYTES_PER_ANSWER) {
        *copied += feed->body->len;
        leave(feed, poll);
        request_reply_json(poll->request, 200, g_string_new_len(feed->body->str, (gssize)feed->body->len));
    } else {
        poll->is_behind = true;
    }
}

static void on_page(struct db_call *call) {
    struct feed *feed = CONTAINER_OF(call, struct feed, call);
    size_t copied = 0;
    for (const GList *link = feed->polls.head; link;) {
        struct long_poll *poll = link->data;
        link = link->next;
        if (poll->in_query)
            take_page(feed, poll, &copied);
    }
    feed->querying = false;
    query_next(feed);
}

/* The instance follows the whole log anyway. So where that has held only other lists' changes, a cursor that
 * MySQL has confirmed moves past them without a query, and stays ahead of pruning. */
static void watch_list(const struct floors *floors, struct position position, struct long_poll *poll) {
    struct cursor *cursor = &poll->question.cursor;
    poll->list_revision = floors_list_revision(floors, poll->question.list->name);
    if (poll->has_looked && !cursor->seen_nonce && poll->list_revision <= cursor->revision &&
        cursor->revision < position.revision)
        *cursor = (struct cursor){.revision = position.revision, .nonce = position.nonce};
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct feed *feed = context;
    int64_t now = feed->worker->api->draining ? INT64_MAX : clock_ms();
    struct floors *floors = feed->worker->api->coherence->floors;
    struct position position = floors_position(floors);
    for (const GList *link = feed->polls.head; link;) {
        struct long_poll *poll = link->data;
        link = link->next;
        watch_list(floors, position, poll);
        if (poll->has_looked && now >= poll->gives_up_at)
            answer_empty(feed, poll);
    }
    if (feed->polls.length > 0)
        timer_start(feed->tick, TICK_MS);
    query_next(feed);
}

/* A parked connection is not watched, so one whose client has left looks like any other. Followers get half
 * of the worker's connections, and then the oldest is answered early. */
static bool make_room(struct feed *feed) {
    if (feed->polls.length < MAX(feed->worker->most_connections / 2, 1))
        return true;
    for (const GList *link = feed->polls.head; link; link = link->next) {
        struct long_poll *poll = link->data;
        if (poll->has_looked) {
            answer_empty(feed, poll);
            return true;
        }
    }
    return false;
}

static bool read_question(struct request *request, struct question *question) {
    const char *after = request->params[PARAM_AFTER];
    *question = (struct question){.list = request->list, .from_now = g_strcmp0(after, "now") == 0};
    if (after && !question->from_now && !paging_take_cursor(&after, '\0', &question->cursor)) {
        paging_refuse_after(request);
        return false;
    }
    return paging_limit(request, &question->limit);
}

void handle_changes(struct request *request) {
    struct feed *feed = request->worker->feed;
    struct question question;
    unsigned wait = 0;
    if (!read_question(request, &question) ||
        !paging_number(request, PARAM_WAIT, 0, MOST_WAIT_SECONDS, &wait))
        return;
    if (!make_room(feed)) {
        problem_reply(request, PROBLEM_OVERLOADED, "Too many requests for changes are waiting; try again.");
        return;
    }
    struct long_poll *poll = g_new(struct long_poll, 1);
    *poll = (struct long_poll){
        .request = request,
        .question = question,
        .gives_up_at = clock_ms() + (int64_t)wait * 1000,
        .list_revision = floors_list_revision(request->worker->api->coherence->floors, question.list->name),
        .turn = feed->turns};
    request->state = poll;
    request->free_state = g_free;
    request_park(request);
    if (feed->polls.length == 0)
        timer_start(feed->tick, TICK_MS);
    queue_push(&feed->polls, &poll->link, poll);
    query_next(feed);
}

struct feed *feed_new(const struct worker_context *worker) {
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){
        .worker = worker,
        .tick = evtimer_new(loop_base(worker->loop), on_tick, feed),
        .call = {.pool = worker->api->queries, .origin = worker->loop, .run = read_page, .done = on_page},
        .body = g_string_new(NULL)};
    return feed;
}

void feed_free(struct feed *feed) {
    event_free(feed->tick);
    g_string_free(feed->body, TRUE);
    g_free(feed);
}
