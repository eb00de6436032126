/* No position is ever stored or resumed. Each stream starts at the end of the log, and a sweep then covers
 * whatever came before. So a purged log, a new server and a first start are all the same case. */
#include "outside/follower.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "outside/binlog.h"
#include "outside/stream.h"
#include "outside/watch.h"

enum {
    TIMEOUT_S = 2,       /* many heartbeats */
    EVENTLESS_MS = 5000, /* many beats, each of which is logged */
    FIRST_RETRY_MS = 100,
    LAST_RETRY_MS = 30000,
    SMALL_TRANSACTION = 100, /* rows */
    READER_IDS = 1 << 30,    /* the range starts here too, far above the usual server ids */
};

static void set_mode(struct watch *watch, enum outside_mode mode, const char *cause) {
    enum outside_mode before = watch->mode;
    if (before == MODE_STANDBY)
        watch->swept_from = clock_ms();
    if (mode == MODE_BINLOG || (mode == MODE_SWEEP && before != MODE_SWEEP))
        watch_doubt(watch, before == MODE_STANDBY ? "this instance was elected" : cause);
    watch->mode = mode;
    metric_set(METRIC_MODE_BINLOG, mode == MODE_BINLOG);
    metric_set(METRIC_MODE_SWEEP, mode == MODE_SWEEP);
    metric_set(METRIC_MODE_STANDBY, mode == MODE_STANDBY);
    if (mode == before)
        return;
    watch_ring(watch);
    if (mode == MODE_BINLOG)
        LOG(LOG_INFO, "outside edits are found through the binlog", "mode", "binlog");
    else if (mode == MODE_SWEEP)
        LOG(watch->settings->binlog ? LOG_WARN : LOG_INFO, "outside edits are found by the sweep alone",
            "mode", "sweep", "because", cause);
    else
        LOG(LOG_INFO, "this instance no longer looks for outside edits", "mode", "standby");
}

static bool is_on_duty(const struct watch *watch) {
    return watch->elected && !watch->stopping;
}

static void pass_on(struct watch *watch, const GPtrArray *keys, int64_t now) {
    enum lane lane = keys->len <= SMALL_TRANSACTION ? LANE_LIVE : LANE_BULK;
    for (unsigned i = 0; i < keys->len; i++)
        watch_suspect(watch, lane, key_view(keys->pdata[i]), now);
    watch_ring(watch);
}

/* Returns why the stream failed, or NULL if it was left on purpose. */
static const char *read_events(struct watch *watch, struct stream *stream, struct binlog *binlog) {
    int64_t event_at = 0;
    for (struct bytes event; is_on_duty(watch);) {
        if (!stream_read(stream, &event))
            return stream_error(stream);
        int64_t now = clock_ms();
        watch->heard_at = now;
        if (event_at == 0)
            set_mode(watch, MODE_BINLOG, "the binlog was opened anew");
        enum binlog_verdict verdict = binlog_decode(binlog, event.at, event.left);
        if (verdict == BINLOG_HEARTBEAT && event_at && now - event_at > EVENTLESS_MS)
            return "the stream carries nothing but heartbeats";
        if (verdict != BINLOG_HEARTBEAT || event_at == 0)
            event_at = now;
        metric_add(METRIC_BINLOG_EVENTS, verdict != BINLOG_HEARTBEAT);
        if (verdict == BINLOG_KEYS)
            pass_on(watch, binlog->keys, now);
        else if (verdict == BINLOG_SWEEP)
            watch_doubt(watch, binlog->cause);
        if (verdict == BINLOG_REOPEN) { /* which sweeps */
            LOG(LOG_INFO, "opening the binlog anew", "because", binlog->cause);
            break;
        }
    }
    return NULL;
}

/* False if the binlog could not be followed. */
static bool follow(struct watch *watch, struct db *db) {
    struct binlog_source source;
    const char *failure =
        watch->settings->binlog ? binlog_source_prepare(db, &source) : "PRICED_BINLOG is off";
    if (failure) {
        set_mode(watch, MODE_SWEEP, failure);
        db_disconnect(db);
        return false;
    }
    struct binlog binlog;
    binlog_init(&binlog, source.database, source.id_column, source.list_column);
    struct stream *stream =
        stream_open(db, &source, (uint32_t)(READER_IDS + watch->coherence->id % READER_IDS));
    failure = read_events(watch, stream, &binlog);
    if (failure)
        set_mode(watch, MODE_SWEEP, failure);
    stream_close(stream);
    binlog_clear(&binlog);
    return !failure;
}

void *follower_run(void *context) {
    struct watch *watch = context;
    struct db *db = db_new(watch->mysql, TIMEOUT_S, 0);
    int64_t retry_ms = FIRST_RETRY_MS;
    int64_t retry_at = 0;
    for (uint64_t heard = 0; !watch->stopping;) {
        int64_t started_at = clock_ms();
        if (!watch->elected) {
            set_mode(watch, MODE_STANDBY, NULL);
            retry_ms = FIRST_RETRY_MS;
            retry_at = 0;
        } else if (started_at >= retry_at) {
            bool worked = follow(watch, db) || watch->heard_at - started_at > FIRST_RETRY_MS;
            retry_ms = worked ? FIRST_RETRY_MS : MIN(retry_ms * 2, LAST_RETRY_MS);
            retry_at = (worked ? started_at : clock_ms()) + retry_ms;
            continue;
        }
        watch_sleep(watch, &heard, retry_at ? retry_at : started_at + LAST_RETRY_MS);
    }
    db_free(db);
    return NULL;
}
