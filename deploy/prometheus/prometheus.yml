global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: adrwatch
    static_configs:
      - targets: [collector:8321, review:8321]
    dns_sd_configs: # one address for each replica
      - names: [worker]
        type: A
        port: 8321
