/* No position is ever stored or resumed. Each stream starts at the end of the log, and a sweep then covers
 * whatever came before. So a purged log, a new server and a first start are all the same case. */
#include "outside/binlog_reader.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "binlog/decoder.h"
#include "binlog/stream.h"
#include "outside/outside_state.h"

enum {
    TIMEOUT_S = 2, /* the server's own heartbeat events come ten times a second */
    EVENTLESS_MS =
        5000, /* every instance's heartbeats are written to the binlog, so it is never this quiet */
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 30000,
    SMALL_TRANSACTION = 100, /* rows */
    READER_IDS = 1 << 30,    /* both the first id and the number of them, far above the usual server ids */
};

static void set_mode(struct outside_state *state, enum outside_mode mode, const char *cause) {
    enum outside_mode before = state->mode;
    if (before == MODE_STANDBY)
        state->swept_from = clock_ms();
    if (mode == MODE_BINLOG || (mode == MODE_SWEEP && before != MODE_SWEEP))
        outside_request_sweep(state, before == MODE_STANDBY ? "this instance was elected" : cause);
    state->mode = mode;
    metric_set(METRIC_MODE_BINLOG, mode == MODE_BINLOG);
    metric_set(METRIC_MODE_SWEEP, mode == MODE_SWEEP);
    metric_set(METRIC_MODE_STANDBY, mode == MODE_STANDBY);
    if (mode == before)
        return;
    outside_wake(state);
    if (mode == MODE_BINLOG)
        LOG(LOG_INFO, "outside edits are found through the binlog", "mode", "binlog");
    else if (mode == MODE_SWEEP)
        LOG(state->settings->binlog ? LOG_WARN : LOG_INFO, "outside edits are found by the sweep alone",
            "mode", "sweep", "because", cause);
    else
        LOG(LOG_INFO, "this instance no longer looks for outside edits", "mode", "standby");
}

static bool is_leader(const struct outside_state *state) {
    return state->elected && !state->stopping;
}

static void enqueue_keys(struct outside_state *state, const GPtrArray *keys, int64_t now) {
    enum backlog_queue queue = keys->len <= SMALL_TRANSACTION ? QUEUE_LIVE : QUEUE_BULK;
    for (unsigned i = 0; i < keys->len; i++)
        outside_enqueue(state, queue, key_view(keys->pdata[i]), now);
    outside_wake(state);
}

/* Returns why the stream failed, or NULL if it was left on purpose. */
static const char *read_events(struct outside_state *state, struct stream *stream, struct binlog *binlog) {
    int64_t real_event_at = 0;
    for (struct bytes event; is_leader(state);) {
        if (!stream_read(stream, &event))
            return stream_error(stream);
        int64_t now = clock_ms();
        state->last_event_at = now;
        if (real_event_at == 0)
            set_mode(state, MODE_BINLOG, "the binlog was opened anew");
        enum binlog_result result = binlog_decode(binlog, event.at, event.left);
        if (result == BINLOG_HEARTBEAT && real_event_at && now - real_event_at > EVENTLESS_MS)
            return "the stream carries nothing but heartbeats";
        if (result != BINLOG_HEARTBEAT || real_event_at == 0)
            real_event_at = now;
        metric_add(METRIC_BINLOG_EVENTS, result != BINLOG_HEARTBEAT);
        if (result == BINLOG_KEYS)
            enqueue_keys(state, binlog->keys, now);
        else if (result == BINLOG_SWEEP)
            outside_request_sweep(state, binlog->cause);
        if (result == BINLOG_REOPEN) { /* Opening it requests a sweep. */
            LOG(LOG_INFO, "opening the binlog anew", "because", binlog->cause);
            break;
        }
    }
    return NULL;
}

/* False if the binlog could not be read. */
static bool read_binlog(struct outside_state *state, struct db *db) {
    struct binlog_source source;
    const char *failure =
        state->settings->binlog ? binlog_source_prepare(db, &source) : "PRICED_BINLOG is off";
    if (failure) {
        set_mode(state, MODE_SWEEP, failure);
        db_disconnect(db);
        return false;
    }
    struct binlog binlog;
    binlog_init(&binlog, source.database, source.id_column, source.list_column);
    struct stream *stream =
        stream_open(db, &source, (uint32_t)(READER_IDS + state->coherence->id % READER_IDS));
    failure = read_events(state, stream, &binlog);
    if (failure)
        set_mode(state, MODE_SWEEP, failure);
    stream_close(stream);
    binlog_clear(&binlog);
    return !failure;
}

void *binlog_reader_run(void *context) {
    struct outside_state *state = context;
    struct db *db = db_new(state->mysql, TIMEOUT_S, 0);
    unsigned failures = 0;
    int64_t retry_at = 0;
    while (!state->stopping) {
        int64_t started_at = clock_ms();
        if (!state->elected) {
            set_mode(state, MODE_STANDBY, NULL);
            failures = 0;
            retry_at = 0;
        } else if (started_at >= retry_at) {
            bool worked = read_binlog(state, db) || state->last_event_at - started_at > FIRST_RETRY_MS;
            failures = worked ? 0 : failures + 1;
            retry_at =
                (worked ? started_at : clock_ms()) + backoff_ms(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);
            continue;
        }
        wakeup_wait(&state->wakeups[THREAD_BINLOG], retry_at ? retry_at : started_at + LONGEST_RETRY_MS);
    }
    db_free(db);
    return NULL;
}
