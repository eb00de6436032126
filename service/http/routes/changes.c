/* GET /changes, on one worker's loop. A request that waits for a change is a long poll. A worker runs one
 * query at a time, for all the polls that ask the same, so polls cannot crowd out MySQL's other work. */
#include "base/clock.h"
#include "base/util.h"
#include "http/common/paging.h"
#include "http/routes/routes.h"

#include <string.h>

enum {
    MOST_WAIT_SECONDS = 60,
    TICK_MS = 20,
    MOST_BYTES_COPIED = 4 << 20, /* from one page into responses; the other polls wait for the next query */
};

struct page_request {
    char list[LIST_NAME_MAX + 1];
    struct cursor cursor;
    unsigned limit;
    bool from_now;
};

struct long_poll {
    GList link;
    struct request *request;
    struct page_request asked;
    int64_t gives_up_at;
    uint64_t list_revision;    /* updated once a tick, so many writes cause only one query a tick */
    uint64_t queried_revision; /* `list_revision` when its last query began */
    uint64_t turn;             /* the number of its last query; the poll with the lowest goes next */
    bool in_query;
    bool has_queried; /* MySQL has confirmed its cursor, so it may be answered with an empty page */
    bool is_behind;   /* the log has more rows after its cursor */
};

struct feed {
    const struct server_context *server;
    struct floors *floors;
    GQueue polls; /* oldest first */
    struct event *tick;
    uint64_t turns;

    bool querying;
    struct page_request asked;
    struct db_call call;
    struct page page;
    GString *body;
};

static void answer_empty(struct feed *feed, struct long_poll *poll) {
    GString *body = g_string_new(CHANGES_OPENING);
    paging_end_changes(body, &poll->asked.cursor, poll->is_behind);
    g_queue_unlink(&feed->polls, &poll->link);
    request_reply_json(poll->request, 200, body);
}

static bool is_due(const struct long_poll *poll) {
    return !poll->has_queried || poll->is_behind || poll->queried_revision != poll->list_revision;
}

static bool asks_the_same(const struct page_request *a, const struct page_request *b) {
    return strcmp(a->list, b->list) == 0 && memcmp(&a->cursor, &b->cursor, sizeof a->cursor) == 0 &&
           a->limit == b->limit && a->from_now == b->from_now;
}

/* A poll never joins a query that is under way, which may have begun before a write that its client saw. */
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
    feed->asked = first->asked;
    feed->turns++;
    for (const GList *link = feed->polls.head; link; link = link->next) {
        struct long_poll *poll = link->data;
        poll->in_query = asks_the_same(&poll->asked, &feed->asked);
        if (poll->in_query) {
            poll->queried_revision = poll->list_revision;
            poll->turn = feed->turns;
        }
    }
    db_call_send(&feed->call);
}

static enum db_result read_page(struct db_call *call, struct db *db) {
    struct feed *feed = CONTAINER_OF(call, struct feed, call);
    struct page *page = &feed->page;
    *page = (struct page){.list = feed->asked.list,
                          .limit = feed->asked.limit,
                          .cursor = feed->asked.cursor,
                          .on_change = paging_add_change,
                          .context = g_string_assign(feed->body, CHANGES_OPENING)};
    enum db_result result = feed->asked.from_now ? pages_read_head(db, page) : pages_read_feed(db, page);
    paging_end_changes(feed->body, &page->cursor, page->has_more);
    return result;
}

static void take_page(struct feed *feed, struct long_poll *poll, size_t *copied) {
    const struct page *page = &feed->page;
    /* The token may have been withdrawn, or the list deleted, while the poll waited. */
    if (!access_check(poll->request) || paging_reply_failure(poll->request, feed->call.result, page)) {
        g_queue_unlink(&feed->polls, &poll->link);
    } else if (page->count == 0) {
        poll->asked.cursor = page->cursor;
        poll->asked.from_now = false;
        poll->has_queried = true;
        poll->is_behind = page->has_more;
        if (clock_ms() >= poll->gives_up_at)
            answer_empty(feed, poll);
    } else if (*copied < MOST_BYTES_COPIED) {
        *copied += feed->body->len;
        g_queue_unlink(&feed->polls, &poll->link);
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

/* The cursor of a poll on a quiet list would fall behind, until its row was pruned. The instance already
 * knows each list's last revision, so a confirmed cursor skips other lists' changes without a query. */
static void watch_list(const struct floors *floors, struct position position, struct long_poll *poll) {
    struct cursor *cursor = &poll->asked.cursor;
    poll->list_revision = floors_list_revision(floors, poll->asked.list);
    if (poll->has_queried && !cursor->seen_nonce && poll->list_revision <= cursor->revision &&
        cursor->revision < position.revision)
        *cursor = (struct cursor){.revision = position.revision, .nonce = position.nonce};
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct feed *feed = context;
    int64_t now = feed->server->draining ? INT64_MAX : clock_ms();
    struct position position = floors_position(feed->floors);
    for (const GList *link = feed->polls.head; link;) {
        struct long_poll *poll = link->data;
        link = link->next;
        watch_list(feed->floors, position, poll);
        if (poll->has_queried && now >= poll->gives_up_at)
            answer_empty(feed, poll);
    }
    if (feed->polls.length > 0)
        timer_start(feed->tick, TICK_MS);
    query_next(feed);
}

/* libmicrohttpd does not notice when the client of a parked request leaves, so abandoned polls could fill
 * the worker. Polls may take half of its connections; beyond that, the oldest is answered early. */
static bool make_room(struct feed *feed) {
    if (feed->polls.length < MAX(feed->server->most_connections / 2, 1))
        return true;
    for (const GList *link = feed->polls.head; link; link = link->next) {
        struct long_poll *poll = link->data;
        if (poll->has_queried) {
            answer_empty(feed, poll);
            return true;
        }
    }
    return false;
}

static bool read_page_request(struct request *request, struct page_request *asked) {
    const char *after = request->params[PARAM_AFTER];
    *asked = (struct page_request){.from_now = g_strcmp0(after, "now") == 0};
    g_strlcpy(asked->list, request->list_name, sizeof asked->list);
    if (after && !asked->from_now && !paging_take_cursor(&after, '\0', &asked->cursor))
        return paging_refuse_after(request);
    return paging_limit(request, &asked->limit);
}

void handle_changes(struct request *request) {
    struct feed *feed = api_of(request)->feed;
    struct page_request asked;
    unsigned wait = 0;
    if (!read_page_request(request, &asked) ||
        !param_number(request, PARAM_WAIT, 0, MOST_WAIT_SECONDS, &wait))
        return;
    if (!make_room(feed)) {
        problem_reply(request, PROBLEM_OVERLOADED, "Too many requests for changes are waiting; try again.");
        return;
    }
    struct long_poll *poll = request_keep(request, g_new(struct long_poll, 1), g_free);
    *poll = (struct long_poll){.request = request,
                               .asked = asked,
                               .gives_up_at = clock_ms() + (int64_t)wait * 1000,
                               .list_revision = floors_list_revision(feed->floors, asked.list),
                               .turn = feed->turns};
    request_park(request);
    if (feed->polls.length == 0)
        timer_start(feed->tick, TICK_MS);
    queue_push(&feed->polls, &poll->link, poll);
    query_next(feed);
}

struct feed *feed_new(const struct worker_context *worker, const struct api *api) {
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){
        .server = worker->server,
        .floors = api->coherence->floors,
        .tick = evtimer_new(loop_base(worker->loop), on_tick, feed),
        .call = {.pool = api->queries, .origin = worker->loop, .run = read_page, .done = on_page},
        .body = g_string_new(NULL)};
    return feed;
}

void feed_free(struct feed *feed) {
    event_free(feed->tick);
    g_string_free(feed->body, TRUE);
    g_free(feed);
}
