# Each alert has a case in rules.test.yml, and an entry in the runbook of docs/operations.md.
groups:
  - name: adrwatch-stream
    rules:
      - alert: AdrwatchDown
        expr: up{job="adrwatch"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/operations.md#adrwatchdown

      # A worker that dies also leaves service discovery, and then has no `up` to be 0.
      - alert: AdrwatchNoWorker
        expr: absent(adrwatch_model_info{version!=""})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is running.
          runbook: docs/operations.md#adrwatchnoworker

      - alert: AdrwatchWorkerStalled
        expr: |
          min_over_time(adrwatch_consumer_lag[2m]) > 0
          and changes(adrwatch_last_batch_timestamp_seconds[2m]) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has posts waiting, and finishes no batch."
          runbook: docs/operations.md#adrwatchworkerstalled

      - alert: AdrwatchOutage
        expr: rate(adrwatch_retries_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database or the broker."
          runbook: docs/operations.md#adrwatchoutage

      - record: adrwatch:consumer_lag:sum
        expr: sum(adrwatch_consumer_lag)

      - alert: AdrwatchLagGrowing
        expr: adrwatch:consumer_lag:sum > 1000 and deriv(adrwatch:consumer_lag:sum[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Messages arrive faster than the workers finish them.
          runbook: docs/operations.md#adrwatchlaggrowing

      - alert: AdrwatchPostsExpired
        expr: sum(increase(adrwatch_expired_unread_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka dropped messages that no worker had finished.
          runbook: docs/operations.md#adrwatchpostsexpired

      # increase() misses a series that is already above 0 when it is first scraped.
      - alert: AdrwatchDeadLetters
        expr: |
          sum by (source) (
            increase(adrwatch_posts_total{outcome="dead_lettered"}[15m]) > 0
            or (
              adrwatch_posts_total{outcome="dead_lettered"} > 0
              unless last_over_time(adrwatch_posts_total[1h] offset 15m)
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "Records from {{ $labels.source }} are being set aside."
          runbook: docs/operations.md#adrwatchdeadletters

      - alert: AdrwatchDeadLetterFlood
        expr: |
          adrwatch_dead_letter_flood == 1
          and changes(adrwatch_last_batch_timestamp_seconds[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Most records of {{ $labels.instance }} become dead letters."
          runbook: docs/operations.md#adrwatchdeadletterflood

  - name: adrwatch-sources
    rules:
      # The second part is a source that has never connected, and so has no position.
      - alert: AdrwatchSourceSilent
        expr: |
          group by (source) (
            time() - adrwatch_source_position_timestamp_seconds > 300
            or (adrwatch_source_connected unless adrwatch_source_position_timestamp_seconds)
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nothing recent has come from {{ $labels.source }}."
          runbook: docs/operations.md#adrwatchsourcesilent

      - record: adrwatch:x_cap_spent:ratio
        expr: max(adrwatch_x_posts_read / (adrwatch_x_monthly_cap > 0))

      - alert: AdrwatchXCapNear
        expr: adrwatch:x_cap_spent:ratio >= 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of this month's cap on X is spent."
          runbook: docs/operations.md#adrwatchxcapnear

      - alert: AdrwatchXSpendingFast
        expr: |
          predict_linear(
            adrwatch:x_cap_spent:ratio[6h],
            scalar((days_in_month() - day_of_month() + 1) * 86400 - hour() * 3600)
          ) > 1
          and adrwatch:x_cap_spent:ratio < 0.9
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this pace, the cap on X is spent before the month ends.
          runbook: docs/operations.md#adrwatchxspendingfast

  - name: adrwatch-findings
    rules:
      - alert: AdrwatchAlertsFailing
        expr: |
          group by (channel) (
            adrwatch_alert_channel_up == 0
            or adrwatch_alert_overdue_seconds > 600
            or increase(adrwatch_alerts_total{outcome="failed"}[1h]) > 0
          )
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Alerts are not getting through on {{ $labels.channel }}."
          runbook: docs/operations.md#adrwatchalertsfailing

      - record: adrwatch:scores:increase6h
        expr: sum by (kind, le) (increase(adrwatch_score_bucket[6h]))

      # The Kolmogorov-Smirnov distance, at each tenth of the score range.
      - record: adrwatch:score_drift:distance
        expr: |
          max by (kind) (abs(
            adrwatch:scores:increase6h
            / on (kind) group_left () (adrwatch:scores:increase6h{le="+Inf"} > 0)
            - avg by (kind, le) (adrwatch_score_expected_ratio)
          ))

      - alert: AdrwatchScoreDrift
        expr: |
          adrwatch:score_drift:distance > 0.2
          and on (kind) adrwatch:scores:increase6h{le="+Inf"} >= 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The scores of {{ $labels.kind }}s have drifted from the model's manifest."
          runbook: docs/operations.md#adrwatchscoredrift
