# For `make test-alerts`. Each alert is silent after an hour of health, and fires once the fault has lasted.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: up{job="priced",instance="a"}
        values: 1x59 0x60
    alert_rule_test:
      - {alertname: PricedInstanceDown, eval_time: 60m}
      - alertname: PricedInstanceDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced, instance: a}
            exp_annotations:
              summary: An instance does not answer scrapes.

  - interval: 1m
    input_series:
      - series: up{job="priced",instance="a"}
        values: 1x59 0x60
      - series: up{job="priced",instance="b"}
        values: 0x120
    alert_rule_test:
      - {alertname: PricedAllDown, eval_time: 60m}
      - alertname: PricedAllDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No instance answers scrapes.

  - interval: 1m
    input_series:
      - series: priced_mysql_up{job="priced",instance="a"}
        values: 1x59 0x60
    alert_rule_test:
      - {alertname: PricedMySQLDown, eval_time: 60m}
      - alertname: PricedMySQLDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced, instance: a}
            exp_annotations:
              summary: An instance cannot use MySQL, so it refuses writes.

  - interval: 1m
    input_series:
      - series: priced_redis_up{job="priced",instance="a"}
        values: 1x59 0x60
      - series: priced_writes_need_redis{job="priced",instance="a"}
        values: 1x29 0x59 1x30
    alert_rule_test:
      - {alertname: PricedWritesNeedRedis, eval_time: 20m}
      - {alertname: PricedWritesNeedRedis, eval_time: 80m}
      - alertname: PricedWritesNeedRedis
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced, instance: a}
            exp_annotations:
              summary: An instance cannot use Redis and another is out of reach, so it refuses writes.
      - {alertname: PricedRedisDown, eval_time: 60m}
      - alertname: PricedRedisDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced, instance: a}
            exp_annotations:
              summary: An instance cannot use Redis, so it depends on MySQL alone.

  - interval: 1m
    input_series:
      - series: priced_redis_limited{job="priced",instance="a"}
        values: 0x59 1x60
    alert_rule_test:
      - {alertname: PricedRedisLimited, eval_time: 60m}
      - alertname: PricedRedisLimited
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced, instance: a}
            exp_annotations:
              summary: Redis is full, or denies a command that priced uses.

  - interval: 1m
    input_series:
      - series: priced_mysql_replica_refusals_total{job="priced",instance="a"}
        values: 0+0x59 9+9x60
    alert_rule_test:
      - {alertname: PricedMySQLIsReplica, eval_time: 60m}
      - alertname: PricedMySQLIsReplica
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced, instance: a}
            exp_annotations:
              summary: "The primary's address leads to a replica."

  - interval: 1m
    input_series:
      - series: priced_reads_total{job="priced",instance="a",source="failed"}
        values: 0+5x59 345+50x60
      - series: priced_reads_total{job="priced",instance="a",source="memory"}
        values: 0+1000x59 60000+1000x60
    alert_rule_test:
      - {alertname: PricedReadsFailing, eval_time: 60m}
      - alertname: PricedReadsFailing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced}
            exp_annotations:
              summary: More than 1% of reads fail.

  - interval: 1m
    input_series:
      - series: priced_writes_total{job="priced",instance="a",result="unavailable"}
        values: 0+1x59 79+20x60
      - series: priced_writes_total{job="priced",instance="a",result="ok"}
        values: 0+100x59 6000+100x60
      - series: priced_writes_total{job="priced",instance="a",result="rejected"}
        values: 0+50x59 3000+50x60
    alert_rule_test:
      - {alertname: PricedWritesFailing, eval_time: 60m}
      - alertname: PricedWritesFailing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced}
            exp_annotations:
              summary: More than 5% of writes are refused as unavailable.

  - interval: 1m
    input_series:
      - series: priced_writes_total{job="priced",instance="a",result="unknown"}
        values: 3x69 4x50
    alert_rule_test:
      - {alertname: PricedWriteOutcomeUnknown, eval_time: 59m}
      - alertname: PricedWriteOutcomeUnknown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced, instance: a, result: unknown}
            exp_annotations:
              summary: A write was answered 504 and may stand.

  - interval: 1m
    input_series:
      - series: priced_request_duration_seconds_bucket{job="priced",instance="a",kind="read",le="0.05"}
        values: 0+995x59 59605+900x60
      - series: priced_request_duration_seconds_bucket{job="priced",instance="a",kind="read",le="0.1"}
        values: 0+1000x59 60000+1000x60
      - series: priced_request_duration_seconds_bucket{job="priced",instance="a",kind="read",le="+Inf"}
        values: 0+1000x59 60000+1000x60
    alert_rule_test:
      - {alertname: PricedReadsSlow, eval_time: 60m}
      - alertname: PricedReadsSlow
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: More than 1% of reads take over 50 ms.

  - interval: 1m
    input_series:
      - series: priced_lease_waits_total{job="priced",instance="a"}
        values: 0x50 40x8 41+1x60
    alert_rule_test:
      - {alertname: PricedWritesWaitForLeases, eval_time: 60m}
      - alertname: PricedWritesWaitForLeases
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: Writes keep waiting for a silent instance.

  - interval: 1m
    input_series:
      - series: priced_shed_total{job="priced",instance="a"}
        values: 0+0x59 10+10x60
    alert_rule_test:
      - {alertname: PricedShedding, eval_time: 60m}
      - alertname: PricedShedding
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced, instance: a}
            exp_annotations:
              summary: An instance refuses work because a queue is full or slow.

  - interval: 1m
    input_series:
      - series: priced_epoch_changes_total{job="priced",instance="a"}
        values: 0x59 1x60
    alert_rule_test:
      - {alertname: PricedEpochChanged, eval_time: 59m}
      - alertname: PricedEpochChanged
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: A new epoch began, so MySQL may have lost commits.

  - interval: 1m
    input_series:
      - series: priced_outside_lag_seconds{job="priced",instance="a"}
        values: 400x59 1000x60
    alert_rule_test:
      - {alertname: PricedOutsideEditsLate, eval_time: 60m}
      - alertname: PricedOutsideEditsLate
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: An edit made by plain SQL may go unserved for over 15 minutes.

  - interval: 1m
    input_series:
      - series: priced_outside_mode{job="priced",instance="a",mode="standby"}
        values: 0x59 1x60
      - series: priced_outside_mode{job="priced",instance="b",mode="standby"}
        values: 1x120
    alert_rule_test:
      - {alertname: PricedOutsideEditsUnwatched, eval_time: 60m}
      - alertname: PricedOutsideEditsUnwatched
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: No instance is looking for edits made by plain SQL.

  - interval: 1m
    input_series:
      - series: priced_invalid_rows{job="priced",instance="a"}
        values: 0x59 2x60
    alert_rule_test:
      - {alertname: PricedInvalidRows, eval_time: 60m}
      - alertname: PricedInvalidRows
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: priced}
            exp_annotations:
              summary: "The table `prices` has rows that cannot be served."

  - interval: 1m
    input_series:
      - series: priced_audit_mismatches_total{job="priced",instance="a"}
        values: 0x59 1x60
    alert_rule_test:
      - {alertname: PricedAuditMismatch, eval_time: 59m}
      - alertname: PricedAuditMismatch
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, job: priced, instance: a}
            exp_annotations:
              summary: A cached price differed from MySQL.
