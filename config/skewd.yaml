# skewd run -c config/skewd.yaml
#
# Only bootstrap_servers and a model's name, topic and baseline are required. Other values shown
# are the defaults, and the lines commented out are examples. Paths are relative to this file.
# Every key is described in docs/config.md.

kafka:
  bootstrap_servers: [localhost:9092]
  group_id: skewd  # where lag tools find the offsets; replicas share one
  client: auto     # librdkafka when the [fast] extra is installed, else kafka-python
  # tls:
  #   ca_file: ca.pem
  # sasl:
  #   mechanism: SCRAM-SHA-512
  #   username: skewd
  #   password: ${KAFKA_PASSWORD}  # or {file: /run/secrets/kafka}
  # options:
  #   client.rack: eu-west-1a

# listen: 0.0.0.0:12774                    # 127.0.0.1:12774 by default
# external_url: https://skewd.example.com  # for the links in alerts

# Counts are kept in SQLite, in a folder named state beside this file. For several replicas:
# state: {backend: kafka, topic: skewd-tallies}

# schema_registry:  # for Avro, Protobuf and JSON Schema
#   url: http://localhost:8081

models:
  - name: fraud
    topic: fraud-features
    baseline: baselines/fraud.skewd  # from: skewd baseline train.parquet -o FILE
    windows:
      - {size: 5m, step: 30s}
      - {size: 1h, step: 5m}
      - {size: 24h, step: 1h}
      # - {events: 5000}  # for a model with little traffic
    threshold: 0.2            # of PSI; a baseline with a time column may raise it
    min_events: 100           # a window with fewer is not scored
    accept_after: 24h         # a break that lasts this long is the new normal
    expect_events_within: 1h  # a longer silence raises an alert; or never
    # thresholds: {amount: 0.5}  # by feature, and never raised
    # ignore: [day_of_month]
    # labels: {team: payments}   # on every series and alert, for routing
    # events:                    # where the features are in a message: docs/events.md
    #   features: payload.features
    #   time: payload.scored_at
