apiVersion: 1
providers:
  - name: adrwatch
    folder: adrwatch
    type: file
    options:
      path: /etc/grafana/dashboards
