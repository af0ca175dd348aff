# promtool test rules config/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: two replicas and two windows raise one alert, which keeps routing labels and ends
    interval: 1m
    input_series:
      - {series: 'skewd_status_page_info{job="skewd",instance="a",url="https://skewd.example"}', values: 1x30}
      - {series: 'skewd_psi{job="skewd",instance="a",pod="a",model="m",team="t",feature="x&y",window="5m"}', values: 1.5x30}
      - {series: 'skewd_psi{job="skewd",instance="a",pod="a",model="m",team="t",feature="x&y",window="1h"}', values: 0.5x30}
      - {series: 'skewd_psi{job="skewd",instance="b",pod="b",model="m",team="t",feature="x&y",window="5m"}', values: 1.5x30}
      - {series: 'skewd_feature_skewed{job="skewd",instance="a",pod="a",model="m",team="t",feature="x&y",window="5m"}', values: 1x9 0x20}
      - {series: 'skewd_feature_skewed{job="skewd",instance="a",pod="a",model="m",team="t",feature="x&y",window="1h"}', values: 1x9 0x20}
      - {series: 'skewd_feature_skewed{job="skewd",instance="b",pod="b",model="m",team="t",feature="x&y",window="5m"}', values: 1x9 0x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: SkewdFeatureSkew}
      - eval_time: 5m
        alertname: SkewdFeatureSkew
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m, team: t, feature: x&y}
            exp_annotations:
              summary: "m: x&y is skewed (PSI 1.50)"
              description: "It differs from training in these windows: 1h 5m."
              runbook_url: docs/operations.md#skewdfeatureskew
              status_page: https://skewd.example/?model=m&feature=x%26y
      - {eval_time: 5m, alertname: SkewdPredictionSkew}
      - {eval_time: 15m, alertname: SkewdFeatureSkew}

  - name: a skewed prediction is critical, once the verdict and not just the PSI says so
    interval: 1m
    input_series:
      - &up {series: 'up{job="skewd",instance="a:12774"}', values: 1x60}
      - {series: 'skewd_psi{job="skewd",model="m",feature="score",window="5m"}', values: 0.4x30}
      - {series: 'skewd_feature_skewed{job="skewd",model="m",feature="score",window="5m"}', values: 0x9 1x20}
      - {series: 'skewd_feature_prediction{job="skewd",model="m",feature="score",window="5m"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SkewdPredictionSkew}
      - eval_time: 15m
        alertname: SkewdPredictionSkew
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, feature: score}
            exp_annotations:
              summary: "m: the prediction score is skewed (PSI 0.40)"
              description: "It differs from training in these windows: 5m."
              runbook_url: docs/operations.md#skewdpredictionskew
              status_page: http://a:12774/?model=m&feature=score
      - {eval_time: 15m, alertname: SkewdFeatureSkew}

  - name: broken data pages while it lasts, and is a warning while a longer window holds it
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_window_events{job="skewd",model="m",window="1m"}', values: 50x30}
      - {series: 'skewd_window_events{job="skewd",model="m",window="5m"}', values: 250x30}
      - {series: 'skewd_window_events{job="skewd",model="m",window="1h"}', values: 3000x30}
      - {series: 'skewd_window_state{job="skewd",model="m",window="1m",state="scored"}', values: 0x30}
      - {series: 'skewd_window_state{job="skewd",model="m",window="5m",state="scored"}', values: 1x30}
      - {series: 'skewd_window_state{job="skewd",model="m",window="1h",state="scored"}', values: 1x30}
      - {series: 'skewd_feature_skew_cause{job="skewd",model="m",feature="x",window="5m",cause="missing"}', values: 1x9 stale}
      - {series: 'skewd_feature_skew_cause{job="skewd",model="m",feature="y",window="5m",cause="invalid"}', values: 1x9 stale}
      - {series: 'skewd_feature_skew_cause{job="skewd",model="m",feature="z",window="5m",cause="distribution"}', values: 1x30}
      - {series: 'skewd_feature_skew_cause{job="skewd",model="m",feature="x",window="1h",cause="missing"}', values: 1x30}
      - {series: 'skewd_feature_missing_ratio{job="skewd",model="m",feature="x",window="5m"}', values: 0.31x9 0x20}
      - {series: 'skewd_feature_invalid_ratio{job="skewd",model="m",feature="y",window="5m"}', values: 1x9 0x20}
      - {series: 'skewd_feature_missing_ratio{job="skewd",model="m",feature="z",window="5m"}', values: 0.5x30}
      - {series: 'skewd_feature_missing_ratio{job="skewd",model="m",feature="x",window="1h"}', values: 0.12x30}
      - {series: 'skewd_psi{job="skewd",model="m",feature="x",window="1h"}', values: 2.5x30}
      - {series: 'skewd_feature_skewed{job="skewd",model="m",feature="x",window="1h"}', values: 1x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: SkewdDataBroken
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, feature: x, cause: missing}
            exp_annotations:
              summary: "m: x is missing in 31% of events"
              description: &broken That is far more than in training. Look for a failing source or a changed field.
              runbook_url: docs/operations.md#skewddatabroken
              status_page: http://a:12774/?model=m&feature=x
          - exp_labels: {severity: critical, job: skewd, model: m, feature: "y", cause: invalid}
            exp_annotations:
              summary: "m: y is invalid in 100% of events"
              description: *broken
              runbook_url: docs/operations.md#skewddatabroken
              status_page: http://a:12774/?model=m&feature=y
      - {eval_time: 5m, alertname: SkewdFeatureSkew}
      - {eval_time: 15m, alertname: SkewdDataBroken}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="SkewdFeatureSkew"}', value: 1}]

  - name: skew in a segment is told only while the whole looks normal
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_segment_psi{job="skewd",model="m",segment="EU",feature="x",window="1h"}', values: 0.9x30}
      - {series: 'skewd_segment_feature_skewed{job="skewd",model="m",segment="EU",feature="x",window="1h"}', values: 1x30}
      - {series: 'skewd_feature_skewed{job="skewd",model="m",feature="x",window="5m"}', values: 0x9 1x20}
    alert_rule_test:
      - eval_time: 5m
        alertname: SkewdSegmentSkew
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m, segment: EU, feature: x}
            exp_annotations:
              summary: "m: x is skewed within EU (PSI 0.90)"
              description: Over all traffic it looks normal. Look at what serves this segment alone.
              runbook_url: docs/operations.md#skewdsegmentskew
              status_page: http://a:12774/?model=m&feature=x
      - {eval_time: 15m, alertname: SkewdSegmentSkew}

  - name: the classifier's alert names its features
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_adversarial_auc{job="skewd",instance="a",model="m"}', values: 0.91x30}
      - {series: 'skewd_adversarial_auc{job="skewd",instance="b",model="m"}', values: 0.9x30}
      - {series: 'skewd_adversarial_skewed{job="skewd",instance="a",model="m"}', values: 0x9 1x20}
      - {series: 'skewd_adversarial_skewed{job="skewd",instance="b",model="m"}', values: 0x9 1x20}
      - {series: 'skewd_adversarial_importance{job="skewd",instance="a",model="m",feature="x"}', values: 0.25x30}
      - {series: 'skewd_adversarial_importance{job="skewd",instance="a",model="m",feature="y"}', values: 0.7x30}
      - {series: 'skewd_adversarial_importance{job="skewd",instance="a",model="m",feature="z"}', values: 0.05x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SkewdAdversarialSkew}
      - eval_time: 15m
        alertname: SkewdAdversarialSkew
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m}
            exp_annotations:
              summary: "m: live rows can be told from training rows (AUC 0.91)"
              description: "The classifier goes mostly by: y (70%) x (25%)."
              runbook_url: docs/operations.md#skewdadversarialskew
              status_page: http://a:12774/?model=m

  - name: silence is judged by each model's own limit, and by the replica that heard last
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_last_event_timestamp_seconds{job="skewd",instance="a",model="m"}', values: 0x30}
      - {series: 'skewd_last_event_timestamp_seconds{job="skewd",instance="b",model="m"}', values: 300x30}
      - {series: 'skewd_expect_events_within_seconds{job="skewd",instance="a",model="m"}', values: 600x30}
      - {series: 'skewd_last_event_timestamp_seconds{job="skewd",instance="a",model="nightly"}', values: 0x30}
      - {series: 'skewd_expect_events_within_seconds{job="skewd",instance="a",model="nightly"}', values: 90000x30}
      - {series: 'skewd_last_event_timestamp_seconds{job="skewd",instance="a",model="never"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: SkewdNoEvents}
      - eval_time: 20m
        alertname: SkewdNoEvents
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m}
            exp_annotations:
              summary: "m: no events for 15m 0s"
              description: That is longer than its expect_events_within. Until events return, skew cannot be seen.
              runbook_url: docs/operations.md#skewdnoevents
              status_page: http://a:12774/?model=m

  - name: rejects count by their share, and tombstones not at all
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_events_total{job="skewd",model="m"}', values: 0+9000x30}
      - {series: 'skewd_events_rejected_total{job="skewd",model="m",reason="malformed"}', values: 0+990x30}
      - {series: 'skewd_events_rejected_total{job="skewd",model="m",reason="bad_time"}', values: 0+10x30}
      - {series: 'skewd_events_rejected_total{job="skewd",model="m",reason="tombstone"}', values: 0+5000x30}
      - {series: 'skewd_events_total{job="skewd",model="idle"}', values: 0x30}
      - {series: 'skewd_events_rejected_total{job="skewd",model="idle",reason="malformed"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: SkewdEventsRejected}
      - eval_time: 20m
        alertname: SkewdEventsRejected
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m, reason: malformed}
            exp_annotations:
              summary: "m: 9.9% of events are rejected as malformed"
              description: They are in no window, so the scores describe only the rest.
              runbook_url: docs/operations.md#skewdeventsrejected
              status_page: http://a:12774/?model=m

  - name: a short catch-up is no stall
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_window_state{job="skewd",model="m",window="5m",state="stalled"}', values: 1x4 0x4 1x30}
      - {series: 'skewd_window_state{job="skewd",model="m",window="1h",state="stalled"}', values: 1x4 0x4 1x30}
      - {series: 'skewd_window_state{job="skewd",model="quiet",window="5m",state="too_few_events"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 12m, alertname: SkewdWindowsStalled}
      - eval_time: 25m
        alertname: SkewdWindowsStalled
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m}
            exp_annotations:
              summary: "m: 2 of its windows stalled"
              description: Event time is not keeping up, so scores are withheld and skew cannot be seen.
              runbook_url: docs/operations.md#skewdwindowsstalled
              status_page: http://a:12774/?model=m

  - name: one replica down is a warning, and the last one stuck is critical
    interval: 1m
    input_series:
      - {series: 'up{job="skewd",instance="a"}', values: 1x4 0x40}
      - {series: 'up{job="skewd",instance="b"}', values: 1x45}
      - {series: 'skewd_healthy{job="skewd",instance="a"}', values: 1x4 stale}
      - {series: 'skewd_ready{job="skewd",instance="a"}', values: 1x4 stale}
      - {series: 'skewd_healthy{job="skewd",instance="b"}', values: 1x24 0x20}
      - {series: 'skewd_ready{job="skewd",instance="b"}', values: 1x45}
    alert_rule_test:
      - {eval_time: 10m, alertname: SkewdReplicaDown}
      - {eval_time: 20m, alertname: SkewdDown}
      - eval_time: 20m
        alertname: SkewdReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd}
            exp_annotations:
              summary: "skewd: 1 of its replicas down or not ready"
              description: The others carry on, with less to spare.
              runbook_url: docs/operations.md#skewdreplicadown
              status_page: http://b/
      - {eval_time: 30m, alertname: SkewdReplicaDown}
      - eval_time: 30m
        alertname: SkewdDown
        exp_alerts: &down
          - exp_labels: {severity: critical, job: skewd}
            exp_annotations:
              summary: "skewd is down: 0 replicas are working"
              description: None answers with its main loop turning, so no model is being watched.
              runbook_url: docs/operations.md#skewddown
              status_page: http://b/

  - name: a target that fails, or vanishes, is down
    interval: 1m
    input_series:
      - {series: 'up{job="skewd",instance="b"}', values: 1x4 0x9 stale}
      - {series: 'skewd_status_page_info{job="skewd",instance="b",url="http://b"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 6m, alertname: SkewdDown}
      - {eval_time: 10m, alertname: SkewdDown, exp_alerts: *down}
      - {eval_time: 30m, alertname: SkewdDown, exp_alerts: *down}

  - name: not ready pages once no replica is
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_ready{job="skewd",instance="a"}', values: 0x30}
      - {series: 'skewd_ready{job="skewd",instance="b"}', values: 1x9 0x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: SkewdNotReady}
      - eval_time: 20m
        alertname: SkewdNotReady
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd}
            exp_annotations:
              summary: "skewd cannot work: 0 replicas are ready"
              description: It runs, but lacks Kafka, a topic or its store. The status page says which.
              runbook_url: docs/operations.md#skewdnotready
              status_page: http://a:12774/

  - name: lag must be growing, and large for its topic
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_consumer_lag_messages{job="skewd",instance="a",topic="t",partition="0"}', values: 0+1000x30}
      - {series: 'skewd_consumer_lag_messages{job="skewd",instance="b",topic="t",partition="0"}', values: 0+1000x30}
      - {series: 'skewd_consumer_lag_messages{job="skewd",instance="b",topic="t",partition="1"}', values: 0+1000x30}
      - {series: 'skewd_consumer_lag_messages{job="skewd",instance="a",topic="shrinking",partition="0"}', values: 900000-1000x30}
      - {series: 'skewd_consumer_lag_messages{job="skewd",instance="a",topic="busy",partition="0"}', values: 0+1000x30}
      - {series: 'skewd_model_info{job="skewd",instance="a",model="m",topic="busy"}', values: 1x30}
      - {series: 'skewd_events_total{job="skewd",instance="a",model="m"}', values: 0+1000000x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: SkewdLagGrowing}
      - eval_time: 20m
        alertname: SkewdLagGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, topic: t}
            exp_annotations:
              summary: skewd is 40k messages behind on t, and falling further
              description: Scores will come late or be withheld.
              runbook_url: docs/operations.md#skewdlaggrowing
              status_page: http://a:12774/

  - name: lost offsets and a failed reload
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_offset_resets_total{job="skewd",topic="t",reason="retention"}', values: 0x19 1x30}
      - {series: 'skewd_config_last_reload_successful{job="skewd",instance="a"}', values: 0 1x9 0x19 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: SkewdOffsetsLost}
      - {eval_time: 10m, alertname: SkewdReloadFailed}
      - eval_time: 25m
        alertname: SkewdOffsetsLost
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, topic: t, reason: retention}
            exp_annotations:
              summary: "skewd lost its place on t (retention; resets in 15m: 1)"
              description: Events may have gone before they were counted. skewd carries on from the oldest that is left.
              runbook_url: docs/operations.md#skewdoffsetslost
              status_page: http://a:12774/
      - eval_time: 25m
        alertname: SkewdReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd}
            exp_annotations:
              summary: skewd refused a changed config or baseline on 1 of its replicas
              description: The old one is still running, but a restart would fail. The log names the fault.
              runbook_url: docs/operations.md#skewdreloadfailed
              status_page: http://a:12774/
      - {eval_time: 45m, alertname: SkewdOffsetsLost}
      - {eval_time: 45m, alertname: SkewdReloadFailed}
