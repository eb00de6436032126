/* Every metric, declared once. Any thread may update one; none of the calls blocks. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* id, kind, name after "priced_", labels, help. Rows that share a name stay together, and the first has the
 * help. */
// clang-format off
#define METRICS(X) \
    X(RESPONSES_2XX, COUNTER, "http_responses_total", "class=\"2xx\"", "Responses, by status class.") \
    X(RESPONSES_3XX, COUNTER, "http_responses_total", "class=\"3xx\"", "") \
    X(RESPONSES_4XX, COUNTER, "http_responses_total", "class=\"4xx\"", "") \
    X(RESPONSES_5XX, COUNTER, "http_responses_total", "class=\"5xx\"", "") \
    X(READ_SECONDS, HISTOGRAM, "request_duration_seconds", "kind=\"read\"", "Time from a request's headers to its response.") \
    X(WRITE_SECONDS, HISTOGRAM, "request_duration_seconds", "kind=\"write\"", "") \
    X(OTHER_SECONDS, HISTOGRAM, "request_duration_seconds", "kind=\"other\"", "") \
    X(CONNECTIONS, GAUGE, "http_connections", "", "Open client connections.") \
    X(CONNECTIONS_EVICTED, COUNTER, "http_connections_evicted_total", "", "Idle or slow connections closed to make room.") \
    X(PARKED, GAUGE, "http_requests_parked", "", "Requests that are waiting for a store, a lock or a change.") \
    X(READS_MEMORY, COUNTER, "reads_total", "source=\"memory\"", "Prices read, by where the answer came from.") \
    X(READS_REDIS, COUNTER, "reads_total", "source=\"redis\"", "") \
    X(READS_MYSQL, COUNTER, "reads_total", "source=\"mysql\"", "") \
    X(READS_STALE, COUNTER, "reads_total", "source=\"stale\"", "") \
    X(READS_FAILED, COUNTER, "reads_total", "source=\"failed\"", "") \
    X(LOADS, COUNTER, "mysql_loads_total", "", "Products read from MySQL for the caches or for a request.") \
    X(REFRESHES, COUNTER, "refreshes_total", "", "Background refreshes begun.") \
    X(FILLS_STORED, COUNTER, "fills_total", "result=\"stored\"", "Attempts to put a loaded price into Redis.") \
    X(FILLS_REFUSED, COUNTER, "fills_total", "result=\"refused\"", "") \
    X(FILLS_FAILED, COUNTER, "fills_total", "result=\"failed\"", "") \
    X(READ_LOCK_WAITS, COUNTER, "lock_waits_total", "side=\"read\"", "Rebuilds and writes that had to wait for the Redis lock.") \
    X(WRITE_LOCK_WAITS, COUNTER, "lock_waits_total", "side=\"write\"", "") \
    X(LOCK_BYPASSES, COUNTER, "lock_bypasses_total", "", "Rebuilds that gave up on a write lock and read the primary.") \
    X(WRITES_OK, COUNTER, "writes_total", "result=\"ok\"", "Write requests, by result.") \
    X(WRITES_REJECTED, COUNTER, "writes_total", "result=\"rejected\"", "") \
    X(WRITES_UNAVAILABLE, COUNTER, "writes_total", "result=\"unavailable\"", "") \
    X(WRITES_UNKNOWN, COUNTER, "writes_total", "result=\"unknown\"", "") \
    X(COMMITS, COUNTER, "commits_total", "", "Transactions that logged changes.") \
    X(ROW_RETRIES, COUNTER, "row_retries_total", "", "Writes tried again because another transaction held a row.") \
    X(INSTANCE_WAIT_SECONDS, HISTOGRAM, "instance_wait_seconds", "", "Time that committed writes waited for the instances.") \
    X(WRITES_WITHOUT_REDIS, COUNTER, "writes_without_redis_total", "", "Writes that were answered although Redis was out of reach.") \
    X(LEASE_WAITS, COUNTER, "lease_waits_total", "", "Writes that had to wait for a lease to run out.") \
    X(SHED, COUNTER, "shed_total", "", "Reads and writes refused because a queue was full or slow.") \
    X(QUEUE_MISSES, GAUGE, "queue_depth", "queue=\"misses\"", "Products waiting in each queue.") \
    X(QUEUE_WRITES, GAUGE, "queue_depth", "queue=\"writes\"", "") \
    X(QUEUE_LOADS, GAUGE, "queue_depth", "queue=\"loads\"", "") \
    X(QUEUE_COMMITS, GAUGE, "queue_depth", "queue=\"commits\"", "") \
    X(QUEUE_QUERIES, GAUGE, "queue_depth", "queue=\"queries\"", "") \
    X(MEMORY_BYTES, GAUGE, "memory_cache_bytes", "", "Size of the memory tier.") \
    X(MEMORY_ENTRIES, GAUGE, "memory_cache_entries", "", "Entries in the memory tier.") \
    X(MEMORY_EVICTIONS, COUNTER, "memory_cache_evictions_total", "", "Entries evicted from the memory tier.") \
    X(PRELOADS, COUNTER, "preloads_total", "", "Preloads completed: one after the start, and one for each new epoch.") \
    X(PINS, GAUGE, "pinned_products", "", "Products that are kept loaded.") \
    X(LEASED, GAUGE, "lease_valid", "", "1 while this instance may answer from memory without asking Redis.") \
    X(WRITES_NEED_REDIS, GAUGE, "writes_need_redis", "", "1 while a lapsed or older instance rules out writes without Redis.") \
    X(BEATS, COUNTER, "beats_total", "result=\"ok\"", "Attempts to renew the lease.") \
    X(BEATS_FAILED, COUNTER, "beats_total", "result=\"failed\"", "") \
    X(REVISION, GAUGE, "revision", "", "The last revision that this instance has applied.") \
    X(EPOCHS, COUNTER, "epoch_changes_total", "", "New epochs seen since the start.") \
    X(INSTANCES, GAUGE, "instances", "", "Instances on the roster.") \
    X(MYSQL_UP, GAUGE, "mysql_up", "", "1 while the primary answers.") \
    X(MYSQL_REPLICA, COUNTER, "mysql_replica_refusals_total", "", "Times that the primary's address led to a read-only server.") \
    X(REDIS_UP, GAUGE, "redis_up", "", "1 while Redis answers.") \
    X(REDIS_LIMITED, GAUGE, "redis_limited", "", "1 while Redis takes writes, but is full or denies INFO or PUBLISH.") \
    X(MODE_BINLOG, GAUGE, "outside_mode", "mode=\"binlog\"", "1 for the way in which this instance finds outside edits.") \
    X(MODE_SWEEP, GAUGE, "outside_mode", "mode=\"sweep\"", "") \
    X(MODE_STANDBY, GAUGE, "outside_mode", "mode=\"standby\"", "") \
    X(OUTSIDE_LAG, MILLISECONDS, "outside_lag_seconds", "", "How old an outside edit that is not yet served can be.") \
    X(OUTSIDE_EDITS, COUNTER, "outside_edits_total", "", "Outside edits that this instance logged.") \
    X(RECONCILED, COUNTER, "reconciled_total", "", "Products compared with their last logged state.") \
    X(BINLOG_EVENTS, COUNTER, "binlog_events_total", "", "Binlog events received.") \
    X(SWEEPS, COUNTER, "sweeps_total", "", "Sweeps completed.") \
    X(INVALID_ROWS, GAUGE, "invalid_rows", "", "Rows of `prices` that the last sweep found impossible to serve.") \
    X(AUDITED, COUNTER, "audited_total", "", "Cached entries compared with MySQL.") \
    X(AUDIT_MISMATCHES, COUNTER, "audit_mismatches_total", "", "Cached entries that differed from MySQL. Should stay 0.") \
    X(LOG_DROPPED, COUNTER, "log_lines_dropped_total", "", "Log lines lost to the rate limit or to a slow reader.")
// clang-format on

enum metric {
#define X(id, kind, name, labels, help) METRIC_##id,
    METRICS(X)
#undef X
        METRIC_COUNT
};

/* A metric is either added to or set, never both. */
void metric_add(enum metric metric, int64_t amount);
void metric_set(enum metric metric, int64_t value);
void metric_observe(enum metric histogram, int64_t microseconds);
int64_t metric_value(enum metric metric);

/* The Prometheus text format. */
void metrics_append(GString *out);
