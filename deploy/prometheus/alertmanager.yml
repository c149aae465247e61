route:
  receiver: on-call
  group_by: [alertname]

receivers:
  # Until this has a destination, alerts show only on Alertmanager's own page.
  - name: on-call
    # webhook_configs:
    #   - url: https://pager.example.org/hook

inhibit_rules:
  - source_matchers: ['alertname="AdrwatchWorkerStalled"']
    target_matchers: ['alertname="AdrwatchLagGrowing"']
