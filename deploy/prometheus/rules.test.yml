# promtool test rules rules.test.yml
# Each case has series that must raise its alert, and series or times that must not.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a process stops answering, while another only restarts
    interval: 1m
    input_series:
      - {series: 'up{job="adrwatch", instance="dead"}', values: 1 0x10}
      - {series: 'up{job="adrwatch", instance="restarted"}', values: 1x7 0 0 0}
    alert_rule_test:
      - alertname: AdrwatchDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: adrwatch, instance: dead}
            exp_annotations:
              summary: dead does not answer.
              runbook: docs/operations.md#adrwatchdown

  - name: the last worker goes, and a collector does not count as one
    interval: 1m
    input_series:
      - {series: 'adrwatch_model_info{instance="worker", version="a"}', values: 1x10 stale}
      - {series: 'adrwatch_model_info{instance="collector"}', values: 1x20}
    alert_rule_test:
      - {alertname: AdrwatchNoWorker, eval_time: 10m}
      - alertname: AdrwatchNoWorker
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is running.
              runbook: docs/operations.md#adrwatchnoworker

  - name: a stalled worker, beside an idle one and a busy one
    interval: 1m
    input_series:
      - {series: 'adrwatch_consumer_lag{instance="stalled"}', values: 5x10}
      - {series: 'adrwatch_last_batch_timestamp_seconds{instance="stalled"}', values: 1x10}
      - {series: 'adrwatch_consumer_lag{instance="idle"}', values: 0x10}
      - {series: 'adrwatch_last_batch_timestamp_seconds{instance="idle"}', values: 1x10}
      - {series: 'adrwatch_consumer_lag{instance="busy"}', values: 900x10}
      - {series: 'adrwatch_last_batch_timestamp_seconds{instance="busy"}', values: 0+60x10}
    alert_rule_test:
      - alertname: AdrwatchWorkerStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: stalled}
            exp_annotations:
              summary: stalled has posts waiting, and finishes no batch.
              runbook: docs/operations.md#adrwatchworkerstalled

  - name: a lasting outage, and a brief one
    interval: 1m
    input_series:
      - {series: 'adrwatch_retries_total{instance="cut-off"}', values: 0+12x10}
      - {series: 'adrwatch_retries_total{instance="hiccup"}', values: 0x8 3 3}
    alert_rule_test:
      - alertname: AdrwatchOutage
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: cut-off}
            exp_annotations:
              summary: cut-off cannot reach the database or the broker.
              runbook: docs/operations.md#adrwatchoutage

  - name: lag grows, and then drains while it is still large
    interval: 1m
    input_series:
      - {series: 'adrwatch_consumer_lag{instance="a"}', values: 0+200x30 5900-100x20}
      - {series: 'adrwatch_consumer_lag{instance="b"}', values: 10x51}
    alert_rule_test:
      - {alertname: AdrwatchLagGrowing, eval_time: 10m}
      - alertname: AdrwatchLagGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages arrive faster than the workers finish them.
              runbook: docs/operations.md#adrwatchlaggrowing
      - {alertname: AdrwatchLagGrowing, eval_time: 45m}

  - name: messages expire unread
    interval: 1m
    input_series:
      - {series: adrwatch_expired_unread_total, values: 0x5 40x5}
    alert_rule_test:
      - {alertname: AdrwatchPostsExpired, eval_time: 5m}
      - alertname: AdrwatchPostsExpired
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Kafka dropped messages that no worker had finished.
              runbook: docs/operations.md#adrwatchpostsexpired

  - name: dead letters from a known source and a new one, but not old ones
    interval: 1m
    input_series:
      - {series: 'adrwatch_posts_total{source="known", outcome="dead_lettered"}', values: 0x25 2x25}
      - {series: 'adrwatch_posts_total{source="new", outcome="dead_lettered"}', values: _x25 1x25}
      - {series: 'adrwatch_posts_total{source="old", outcome="dead_lettered"}', values: 7x50}
      - {series: 'adrwatch_posts_total{source="old", outcome="stored"}', values: 0+5x50}
    alert_rule_test:
      - alertname: AdrwatchDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, source: known}
            exp_annotations:
              summary: Records from known are being set aside.
              runbook: docs/operations.md#adrwatchdeadletters
          - exp_labels: {severity: warning, source: new}
            exp_annotations:
              summary: Records from new are being set aside.
              runbook: docs/operations.md#adrwatchdeadletters
      - {alertname: AdrwatchDeadLetters, eval_time: 50m}

  - name: a continuing flood of dead letters, but not one after which the worker is idle
    interval: 1m
    input_series:
      - {series: 'adrwatch_dead_letter_flood{instance="busy"}', values: 1x20}
      - {series: 'adrwatch_last_batch_timestamp_seconds{instance="busy"}', values: 0+60x20}
      - {series: 'adrwatch_dead_letter_flood{instance="idle"}', values: 1x20}
      - {series: 'adrwatch_last_batch_timestamp_seconds{instance="idle"}', values: 0 60x19}
    alert_rule_test:
      - alertname: AdrwatchDeadLetterFlood
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: busy}
            exp_annotations:
              summary: Most records of busy become dead letters.
              runbook: docs/operations.md#adrwatchdeadletterflood

  - name: one source falls silent, one never connects, and one is well
    interval: 1m
    input_series:
      - {series: 'adrwatch_source_connected{source="bluesky"}', values: 1x20}
      - {series: 'adrwatch_source_position_timestamp_seconds{source="bluesky"}', values: 0+60x20}
      - {series: 'adrwatch_source_connected{source="mastodon"}', values: 1x20}
      - {series: 'adrwatch_source_position_timestamp_seconds{source="mastodon"}', values: 0 60x19}
      - {series: 'adrwatch_source_connected{source="x"}', values: 0x20}
    alert_rule_test:
      - alertname: AdrwatchSourceSilent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, source: mastodon}
            exp_annotations:
              summary: Nothing recent has come from mastodon.
              runbook: docs/operations.md#adrwatchsourcesilent
          - exp_labels: {severity: critical, source: x}
            exp_annotations:
              summary: Nothing recent has come from x.
              runbook: docs/operations.md#adrwatchsourcesilent

  - name: X is read too fast, until its cap is near
    interval: 1m
    input_series:
      - {series: 'adrwatch_x_posts_read{instance="collector"}', values: 0+50x190}
      - {series: 'adrwatch_x_monthly_cap{instance="collector"}', values: 10000x190}
      - {series: 'adrwatch_x_posts_read{instance="worker"}', values: 0x190}
      - {series: 'adrwatch_x_monthly_cap{instance="worker"}', values: 0x190}
    alert_rule_test:
      - {alertname: AdrwatchXCapNear, eval_time: 2h}
      - alertname: AdrwatchXSpendingFast
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: At this pace, the cap on X is spent before the month ends.
              runbook: docs/operations.md#adrwatchxspendingfast
      - alertname: AdrwatchXCapNear
        eval_time: 190m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 95% of this month's cap on X is spent.
              runbook: docs/operations.md#adrwatchxcapnear

  - name: X is read at a pace that the cap allows
    interval: 1m
    input_series:
      - {series: adrwatch_x_posts_read, values: 0+2x120}
      - {series: adrwatch_x_monthly_cap, values: 100000x120}
    alert_rule_test:
      - {alertname: AdrwatchXSpendingFast, eval_time: 2h}

  - name: channels that are down, behind or giving up, and one that failed once
    interval: 1m
    input_series:
      - {series: 'adrwatch_alert_channel_up{channel="down", instance="a"}', values: 0x20}
      - {series: 'adrwatch_alert_channel_up{channel="down", instance="b"}', values: 0x20}
      - {series: 'adrwatch_alert_overdue_seconds{channel="behind"}', values: 500+60x20}
      - {series: 'adrwatch_alerts_total{channel="lossy", outcome="failed"}', values: 0 1x19}
      - {series: 'adrwatch_alert_channel_up{channel="well"}', values: 1x18 0 0}
    alert_rule_test:
      - alertname: AdrwatchAlertsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, channel: behind}
            exp_annotations:
              summary: Alerts are not getting through on behind.
              runbook: docs/operations.md#adrwatchalertsfailing
          - exp_labels: {severity: critical, channel: down}
            exp_annotations:
              summary: Alerts are not getting through on down.
              runbook: docs/operations.md#adrwatchalertsfailing
          - exp_labels: {severity: critical, channel: lossy}
            exp_annotations:
              summary: Alerts are not getting through on lossy.
              runbook: docs/operations.md#adrwatchalertsfailing

  - name: tweets drift, and reviews do not
    interval: 1m
    input_series:
      - {series: 'adrwatch_score_bucket{kind="tweet", le="0.5"}', values: 0+50x120}
      - {series: 'adrwatch_score_bucket{kind="tweet", le="+Inf"}', values: 0+100x120}
      - {series: 'adrwatch_score_expected_ratio{kind="tweet", le="0.5"}', values: 0.9x120}
      - {series: 'adrwatch_score_bucket{kind="review", le="0.5"}', values: 0+50x120}
      - {series: 'adrwatch_score_bucket{kind="review", le="+Inf"}', values: 0+100x120}
      - {series: 'adrwatch_score_expected_ratio{kind="review", le="0.5"}', values: 0.45x120}
    alert_rule_test:
      - alertname: AdrwatchScoreDrift
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, kind: tweet}
            exp_annotations:
              summary: The scores of tweets have drifted from the model's manifest.
              runbook: docs/operations.md#adrwatchscoredrift

  - name: a few odd scores are no drift
    interval: 1m
    input_series:
      - {series: 'adrwatch_score_bucket{kind="tweet", le="0.5"}', values: 0x120}
      - {series: 'adrwatch_score_bucket{kind="tweet", le="+Inf"}', values: 0+1x120}
      - {series: 'adrwatch_score_expected_ratio{kind="tweet", le="0.5"}', values: 0.9x120}
    alert_rule_test:
      - {alertname: AdrwatchScoreDrift, eval_time: 2h}
