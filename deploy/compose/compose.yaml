# The whole service on one machine. Run ./make-secrets first. See docs/operations.md.
name: adrwatch

x-settings: &settings
  ADRWATCH_CONFIG: /etc/adrwatch/adrwatch.toml
  ADRWATCH_BROKER: kafka:9092
  ADRWATCH_DB: postgresql://adrwatch@postgres:5432/adrwatch
  ADRWATCH_HASH_KEY: ${HASH_KEY:?run ./make-secrets}
  ADRWATCH_HTTP: 0.0.0.0:8321
  ADRWATCH_WEB__TOKENS__ADMIN: ${REVIEW_TOKEN:?run ./make-secrets}
  PGPASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets}

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # which rotates, unlike the default

x-adrwatch: &adrwatch
  <<: *service
  image: adrwatch:0.1.0
  pull_policy: never
  environment: *settings
  env_file:
    - path: adrwatch.env # your own ADRWATCH_* secrets, such as a source's token
      required: false
  volumes: [./settings:/etc/adrwatch:ro]
  read_only: true
  tmpfs: [/tmp]
  working_dir: /tmp
  cap_drop: [ALL]
  stop_grace_period: 15s
  depends_on:
    kafka: {condition: service_started}
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8321/readyz")
    start_period: 2m

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" # adrwatch makes them, with their retention
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1 # a lone broker has no replica to cover a power cut
    volumes: [kafka:/var/lib/kafka/data]

  postgres:
    <<: *service
    image: postgres:15.18
    environment:
      POSTGRES_USER: adrwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256m
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=adrwatch]
      interval: 5s
      start_period: 1m

  migrate:
    <<: *adrwatch
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [migrate, --reader, grafana]
    environment:
      <<: *settings
      READER_PASSWORD: ${READER_PASSWORD:?run ./make-secrets}
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  collector:
    <<: *adrwatch
    command: [collect, --source, bluesky]

  # A worker that also has the published port, which replicas could not share.
  review:
    <<: *adrwatch
    command: [run]
    ports: ["127.0.0.1:8321:8321"]

  worker:
    <<: *adrwatch
    command: [run]
    environment:
      <<: *settings
      ADRWATCH_WEB__ENABLED: "false"
    deploy: {replicas: 1}

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.external-url=http://127.0.0.1:9090
    volumes: [../prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:9093
    volumes: [../prometheus:/etc/alertmanager:ro, alertmanager:/alertmanager]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-secrets}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
      READER_PASSWORD: ${READER_PASSWORD:?run ./make-secrets}
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  alertmanager:
  grafana:
  kafka:
  postgres:
  prometheus:
