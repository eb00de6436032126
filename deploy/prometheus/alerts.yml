# docs/operations.md says what to do for each. A job is one database and its instances.
groups:
  - name: priced
    rules:
      - alert: PricedInstanceDown
        expr: up{job="priced"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: An instance does not answer scrapes.

      - alert: PricedAllDown
        expr: absent(up{job="priced"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No instance answers scrapes.

      - alert: PricedMySQLDown
        expr: priced_mysql_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An instance cannot use MySQL, so it refuses writes.

      - alert: PricedRedisDown
        expr: priced_redis_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: An instance cannot use Redis, so it depends on MySQL alone.

      - alert: PricedWritesNeedRedis
        expr: priced_redis_up == 0 and priced_writes_need_redis == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An instance cannot use Redis and another is out of reach, so it refuses writes.

      - alert: PricedRedisLimited
        expr: priced_redis_limited == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is full, or denies a command that priced uses.

      - alert: PricedMySQLIsReplica
        expr: increase(priced_mysql_replica_refusals_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The primary's address leads to a replica."

      - alert: PricedReadsFailing
        expr: >-
          sum by (job) (rate(priced_reads_total{source="failed"}[5m]))
          / sum by (job) (rate(priced_reads_total[5m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of reads fail.

      - alert: PricedWritesFailing
        expr: >-
          sum by (job) (rate(priced_writes_total{result="unavailable"}[5m]))
          / sum by (job) (rate(priced_writes_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of writes are refused as unavailable.

      - alert: PricedWriteOutcomeUnknown
        expr: increase(priced_writes_total{result="unknown"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A write was answered 504 and may stand.

      - alert: PricedReadsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (job, le) (rate(priced_request_duration_seconds_bucket{kind="read"}[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of reads take over 50 ms.

      - alert: PricedWritesWaitForLeases
        expr: sum by (job) (increase(priced_lease_waits_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes keep waiting for a silent instance.

      - alert: PricedShedding
        expr: rate(priced_shed_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An instance refuses work because a queue is full or slow.

      - alert: PricedEpochChanged
        expr: max by (job) (increase(priced_epoch_changes_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A new epoch began, so MySQL may have lost commits.

      - alert: PricedOutsideEditsLate
        expr: max by (job) (priced_outside_lag_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An edit made by plain SQL may go unserved for over 15 minutes.

      - alert: PricedOutsideEditsUnwatched
        expr: min by (job) (priced_outside_mode{mode="standby"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No instance is looking for edits made by plain SQL.

      - alert: PricedInvalidRows
        expr: max by (job) (priced_invalid_rows) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The table `prices` has rows that cannot be served."

      - alert: PricedAuditMismatch
        expr: increase(priced_audit_mismatches_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: A cached price differed from MySQL.
