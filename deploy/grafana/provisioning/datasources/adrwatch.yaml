apiVersion: 1
datasources:
  - name: Prometheus
    uid: adrwatch-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s
  - name: adrwatch counts
    uid: adrwatch-counts
    type: grafana-postgresql-datasource
    url: postgres:5432
    user: grafana # made by `adrwatch migrate --reader grafana`
    jsonData:
      database: adrwatch
      sslmode: disable
      postgresVersion: 1500
      maxOpenConns: 4
    secureJsonData:
      password: $READER_PASSWORD
