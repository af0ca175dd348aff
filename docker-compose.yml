# docker compose up: real flights through Kafka, with a fault every few minutes.
#
#   Grafana  http://localhost:3000     Prometheus    http://localhost:9090
#   skewd    http://localhost:12774    Alertmanager  http://localhost:9093
#
# `docker compose logs -f demo inbox` shows each fault and the notifications that follow.

x-skewd: &skewd
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-patience: &patience
  interval: 5s
  timeout: 20s
  retries: 30

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:9092,HOST://:29092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:29092:29092"]
    healthcheck:
      <<: *patience
      interval: 15s  # each check starts a JVM
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]

  demo:
    <<: *skewd
    command: [demo, --bootstrap, "kafka:9092", --produce, /var/lib/skewd/flights.skewd, --phase, 5m]
    volumes: ["baselines:/var/lib/skewd"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, test, -f, /var/lib/skewd/flights.skewd]

  skewd:
    <<: *skewd
    volumes:
      - ./config/compose:/etc/skewd:ro
      - baselines:/baselines:ro
    ports: ["127.0.0.1:12774:12774"]
    depends_on:
      demo: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:12774/-/ready')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://localhost:9090
    volumes: ["./config/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      skewd: {condition: service_started}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://localhost:9093
    volumes: ["./config/alertmanager:/etc/alertmanager:ro"]
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:9093/-/ready"]

  inbox:
    <<: *skewd
    entrypoint: [python, /etc/skewd/inbox.py]
    command: ["0.0.0.0:8080"]
    volumes: ["./config/compose:/etc/skewd:ro"]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8080))"]

  grafana:
    image: grafana/grafana:12.3.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/skewd.json
    volumes:
      - ./config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./config/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  baselines:
