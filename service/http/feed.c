#include "http/feed.h"

#include "base/clock.h"
#include "base/util.h"
#include "http/handlers.h"
#include "http/paging.h"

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

struct follower {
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
    const struct station *station;
    GQueue followers; /* oldest first */
    struct event *tick;
    uint64_t turns;

    bool querying;
    struct question question;
    struct errand errand;
    struct page page;
    GString *body;
};

static void leave(struct feed *feed, struct follower *follower) {
    g_queue_unlink(&feed->followers, &follower->link);
}

static void answer_empty(struct feed *feed, struct follower *follower) {
    GString *body = g_string_new(CHANGES_OPENING);
    paging_end_changes(body, &follower->question.cursor, follower->is_behind);
    leave(feed, follower);
    request_reply_json(follower->request, 200, body);
}

static bool is_due(const struct follower *follower) {
    return !follower->has_looked || follower->is_behind || follower->looked_at != follower->list_revision;
}

static bool asks_the_same(const struct question *a, const struct question *b) {
    return a->list == b->list && memcmp(&a->cursor, &b->cursor, sizeof a->cursor) == 0 &&
           a->limit == b->limit && a->from_now == b->from_now;
}

/* Nobody joins a query that is under way: it may have begun before a write that the newcomer knows of. */
static void query_next(struct feed *feed) {
    if (feed->querying)
        return;
    const struct follower *first = NULL;
    for (const GList *link = feed->followers.head; link; link = link->next) {
        const struct follower *follower = link->data;
        if (is_due(follower) && (!first || follower->turn < first->turn))
            first = follower;
    }
    if (!first)
        return;
    feed->querying = true;
    feed->question = first->question;
    feed->turns++;
    for (const GList *link = feed->followers.head; link; link = link->next) {
        struct follower *follower = link->data;
        follower->in_query = asks_the_same(&follower->question, &feed->question);
        if (follower->in_query) {
            follower->looked_at = follower->list_revision;
            follower->turn = feed->turns;
        }
    }
    errand_send(&feed->errand);
}

static enum db_result read_page(struct errand *errand, struct db *db) {
    struct feed *feed = CONTAINER_OF(errand, struct feed, errand);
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

static void take_page(struct feed *feed, struct follower *follower, size_t *copied) {
    const struct page *page = &feed->page;
    if (paging_reply_failure(follower->request, feed->errand.result, page)) {
        leave(feed, follower);
    } else if (page->count == 0) {
        follower->question.cursor = page->cursor;
        follower->question.from_now = false;
        follower->has_looked = true;
        follower->is_behind = page->has_more;
        if (clock_ms() >= follower->gives_up_at)
            answer_empty(feed, follower);
    } else if (*copied < MOST_BYTES_PER_ANSWER) {
        *copied += feed->body->len;
        leave(feed, follower);
        request_reply_json(follower->request, 200,
                           g_string_new_len(feed->body->str, (gssize)feed->body->len));
    } else {
        follower->is_behind = true;
    }
}

static void on_page(struct errand *errand) {
    struct feed *feed = CONTAINER_OF(errand, struct feed, errand);
    size_t copied = 0;
    for (const GList *link = feed->followers.head; link;) {
        struct follower *follower = link->data;
        link = link->next;
        if (follower->in_query)
            take_page(feed, follower, &copied);
    }
    feed->querying = false;
    query_next(feed);
}

/* The instance follows the whole log anyway. So where that has held only other lists' changes, a cursor that
 * MySQL has confirmed moves past them without a query, and stays ahead of pruning. */
static void watch_list(const struct floors *floors, struct position position, struct follower *follower) {
    struct cursor *cursor = &follower->question.cursor;
    follower->list_revision = floors_list_revision(floors, follower->question.list->name);
    if (follower->has_looked && !cursor->seen_nonce && follower->list_revision <= cursor->revision &&
        cursor->revision < position.revision)
        *cursor = (struct cursor){.revision = position.revision, .nonce = position.nonce};
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct feed *feed = context;
    int64_t now = feed->station->api->draining ? INT64_MAX : clock_ms();
    struct floors *floors = feed->station->api->coherence->floors;
    struct position position = floors_position(floors);
    for (const GList *link = feed->followers.head; link;) {
        struct follower *follower = link->data;
        link = link->next;
        watch_list(floors, position, follower);
        if (follower->has_looked && now >= follower->gives_up_at)
            answer_empty(feed, follower);
    }
    if (feed->followers.length > 0)
        timer_start(feed->tick, TICK_MS);
    query_next(feed);
}

/* A parked connection is not watched, so one whose client has left looks like any other. Followers get half
 * of the worker's connections, and then the oldest is answered early. */
static bool make_room(struct feed *feed) {
    if (feed->followers.length < MAX(feed->station->most_connections / 2, 1))
        return true;
    for (const GList *link = feed->followers.head; link; link = link->next) {
        struct follower *follower = link->data;
        if (follower->has_looked) {
            answer_empty(feed, follower);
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
    struct feed *feed = request->station->feed;
    struct question question;
    unsigned wait = 0;
    if (!read_question(request, &question) ||
        !paging_number(request, PARAM_WAIT, 0, MOST_WAIT_SECONDS, &wait))
        return;
    if (!make_room(feed)) {
        problem_reply(request, PROBLEM_OVERLOADED, "Too many requests for changes are waiting; try again.");
        return;
    }
    struct follower *follower = g_new(struct follower, 1);
    *follower = (struct follower){
        .request = request,
        .question = question,
        .gives_up_at = clock_ms() + (int64_t)wait * 1000,
        .list_revision = floors_list_revision(request->station->api->coherence->floors, question.list->name),
        .turn = feed->turns};
    request->state = follower;
    request->free_state = g_free;
    request_park(request);
    if (feed->followers.length == 0)
        timer_start(feed->tick, TICK_MS);
    queue_push(&feed->followers, &follower->link, follower);
    query_next(feed);
}

struct feed *feed_new(const struct station *station) {
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){
        .station = station,
        .tick = evtimer_new(loop_base(station->loop), on_tick, feed),
        .errand = {.pool = station->api->queries, .origin = station->loop, .run = read_page, .done = on_page},
        .body = g_string_new(NULL)};
    return feed;
}

void feed_free(struct feed *feed) {
    event_free(feed->tick);
    g_string_free(feed->body, TRUE);
    g_free(feed);
}
