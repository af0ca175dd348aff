# The daemon of docker-compose.yml. Its windows are short so that the demo's faults show soon.
kafka:
  bootstrap_servers: [kafka:9092]
external_url: http://localhost:12774
models:
  - name: flights
    topic: skewd-demo
    baseline: /baselines/flights.skewd
    windows: [{size: 1m, step: 10s}, {size: 3m, step: 30s}]
    events: {id: flight}
    outcomes: {topic: skewd-demo-outcomes, id: flight, label: late, within: 5m}
    expect_events_within: 5m
    labels: {team: travel}
