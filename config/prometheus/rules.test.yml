# promtool test rules config/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: two replicas and two windows page once, in words that may change, until the fault is mended
    interval: 1m
    input_series:
      - {series: 'skewd_status_page_info{job="skewd",instance="a",url="https://skewd.example"}', values: 1x90}
      - {series: 'skewd_baseline_info{job="skewd",instance="a",model="m",team="t",checksum="c"}', values: 1x90}
      - {series: 'skewd_window_events{job="skewd",instance="a",model="m",team="t",window="5m"}', values: 250x90}
      - {series: 'skewd_window_events{job="skewd",instance="a",model="m",team="t",window="1h"}', values: 3000x90}
      # Traffic dies down after 40 minutes, and leaves the longer window alone with the old fault.
      - {series: 'skewd_window_state{job="skewd",instance="a",model="m",team="t",window="5m",state="scored"}', values: 1x40 0x19 1x30}
      - {series: 'skewd_window_state{job="skewd",instance="a",model="m",team="t",window="1h",state="scored"}', values: 1x90}
      - {series: 'skewd_feature_critical{job="skewd",instance="a",pod="a",model="m",team="t",feature="x\"&y",window="5m"}', values: 1x9 stale _x59 1x20}
      - {series: 'skewd_feature_critical{job="skewd",instance="b",pod="b",model="m",team="t",feature="x\"&y",window="5m"}', values: 1x9 stale}
      - {series: 'skewd_feature_critical{job="skewd",instance="a",pod="a",model="m",team="t",feature="x\"&y",window="1h"}', values: 1x90}
      - {series: 'skewd_feature_skewed{job="skewd",instance="a",pod="a",model="m",team="t",feature="x\"&y",window="1h"}', values: 1x90}
      - {series: 'skewd_segment_feature_critical{job="skewd",instance="a",model="m",team="t",segment="EU",feature="x\"&y",window="1h"}', values: 1x90}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="critical",feature="x\"&y",finding="12% are missing"}', values: 1x1 stale}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="critical",feature="x\"&y",finding="{{ 31% }} are missing"}', values: _x2 1x88}
    alert_rule_test:
      - {eval_time: 1m, alertname: SkewdDataBroken}
      - eval_time: 2m
        alertname: SkewdDataBroken
        exp_alerts: &paged
          - exp_labels: {severity: critical, job: skewd, model: m, team: t, feature: x"&y}
            exp_annotations:
              summary: 'm: x"&y is broken: {{ 31% }} are missing'
              description: &unlike It is unlike every window that skewd knows. Look for a deploy, a failing source or a changed field.
              runbook_url: docs/alerts.md#skewddatabroken
              status_page: https://skewd.example/?model=m&feature=x%22%26y
      - {eval_time: 8m, alertname: SkewdSegmentSkew}
      - {eval_time: 75m, alertname: SkewdDataBroken, exp_alerts: *paged}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{model="m"}[50m])', eval_time: 68m}

  - name: a fault that only a longer window can see pages, and one that does not matter is a warning
    interval: 1m
    input_series:
      - &up {series: 'up{job="skewd",instance="a:12774"}', values: 1x240}
      - {series: 'skewd_window_events{job="skewd",model="m",window="5m"}', values: 250x30}
      - {series: 'skewd_window_state{job="skewd",model="m",window="5m",state="scored"}', values: 1x30}
      - {series: 'skewd_feature_critical{job="skewd",model="m",feature="x",window="5m"}', values: 1 stale}
      - {series: 'skewd_feature_broken{job="skewd",model="m",feature="x",window="1h"}', values: 1x30}
      - {series: 'skewd_feature_critical{job="skewd",model="m",feature="x",window="1h"}', values: _x5 1 stale 1 stale 1 stale 1 stale}
      - {series: 'skewd_feature_broken{job="skewd",model="m",feature="minor",window="5m"}', values: 1x30}
    alert_rule_test:
      - eval_time: 12m
        alertname: SkewdDataBroken
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, feature: x}
            exp_annotations:
              summary: "m: x is broken"
              description: *unlike
              runbook_url: docs/alerts.md#skewddatabroken
              status_page: http://a:12774/?model=m&feature=x
          - exp_labels: {severity: warning, job: skewd, model: m, feature: minor}
            exp_annotations:
              summary: "m: minor is broken"
              description: *unlike
              runbook_url: docs/alerts.md#skewddatabroken
              status_page: http://a:12774/?model=m&feature=minor

  - name: the prediction pages only for a break, and names the inputs that broke with it
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_feature_prediction{job="skewd",model="m",feature="score",window="5m"}', values: 1x30}
      - {series: 'skewd_feature_skewed{job="skewd",model="m",feature="score",window="5m"}', values: 1x30}
      - {series: 'skewd_feature_critical{job="skewd",model="m",feature="score",window="5m"}', values: _x10 1x20}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="critical",feature="score",finding="none are positive"}', values: _x10 1x20}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="critical",feature="income",finding="…"}', values: _x16 2x14}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="broken",feature="age",finding="…"}', values: _x16 3x14}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="skewed",feature="season",finding="…"}', values: 4x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SkewdPredictionSkew}
      - {eval_time: 15m, alertname: SkewdDataBroken}
      - eval_time: 15m
        alertname: SkewdPredictionSkew
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, feature: score}
            exp_annotations:
              summary: "m: score is broken: none are positive"
              description: No input broke with it. Look at the model that is being served.
              runbook_url: docs/alerts.md#skewdpredictionskew
              status_page: http://a:12774/?model=m&feature=score
      - eval_time: 20m
        alertname: SkewdPredictionSkew
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, feature: score}
            exp_annotations:
              summary: "m: score is broken: none are positive"
              description: "These inputs broke with it: income, age."
              runbook_url: docs/alerts.md#skewdpredictionskew
              status_page: http://a:12774/?model=m&feature=score

  - name: a break in a segment is told only while the whole is not broken
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_segment_feature_critical{job="skewd",model="m",segment="EU",feature="x",window="1h"}', values: 1x30}
      - {series: 'skewd_feature_broken{job="skewd",model="m",feature="x",window="5m"}', values: 0x9 1x20}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="critical",segment="EU",feature="x",finding="all are 0"}', values: 1x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: SkewdSegmentSkew
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m, segment: EU, feature: x}
            exp_annotations:
              summary: "m: x is broken within EU: all are 0"
              description: Over all traffic it is not broken. Look at what serves this segment alone.
              runbook_url: docs/alerts.md#skewdsegmentskew
              status_page: http://a:12774/?model=m&segment=EU&feature=x
      - {eval_time: 20m, alertname: SkewdSegmentSkew}

  - name: the classifier pages for a broken dependence, and not for a high AUC
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_adversarial_skewed{job="skewd",instance="a",model="m"}', values: 1x30}
      - {series: 'skewd_adversarial_broken{job="skewd",instance="a",model="m"}', values: 0x9 1x20}
      - {series: 'skewd_adversarial_critical{job="skewd",instance="a",model="m"}', values: 0x9 1x20}
      - {series: 'skewd_finding_rank{job="skewd",model="m",about="classifier",finding="x no longer agrees with y"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SkewdAdversarialSkew}
      - eval_time: 15m
        alertname: SkewdAdversarialSkew
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd, model: m}
            exp_annotations:
              summary: "m: x no longer agrees with y"
              description: Values that belong together no longer do. Look for a join on the wrong key or a stale cache.
              runbook_url: docs/alerts.md#skewdadversarialskew
              status_page: http://a:12774/?model=m

  - name: skew that comes and goes is one notice, which a new baseline ends
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_baseline_info{job="skewd",model="m",checksum="old"}', values: 1x199 stale}
      - {series: 'skewd_baseline_info{job="skewd",model="m",checksum="new"}', values: _x200 1x40}
      - {series: 'skewd_feature_skewed{job="skewd",model="m",feature="x",window="5m"}', values: 1x4 0x14 1x19 0x119 1x39 0x40}
      - {series: 'skewd_segment_feature_skewed{job="skewd",model="m",segment="EU",feature="y",window="1h"}', values: 0x24 1x14 0x200}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="skewed",feature="x",finding="values run higher"}', values: 1x39 stale}
      - {series: 'skewd_finding_rank{job="skewd",model="m",verdict="skewed",segment="EU",feature="y",finding="“a” is gone"}', values: 2x39 stale}
    alert_rule_test:
      - {eval_time: 19m, alertname: SkewdFeatureSkew}
      - eval_time: 35m
        alertname: SkewdFeatureSkew
        exp_alerts:
          - exp_labels: {severity: info, job: skewd, model: m, checksum: old}
            exp_annotations:
              summary: "m: live traffic differs from its baseline"
              description: "x: values run higher. y in EU: “a” is gone. This is drift, not a break."
              runbook_url: docs/alerts.md#skewdfeatureskew
              status_page: http://a:12774/?model=m
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertstate="firing"}[4h]))
        eval_time: 239m
        exp_samples: [{value: 170}]  # from minute 30 to the swap

  - name: fallen quality and a failed canary
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_quality_degraded{job="skewd",model="m",window="24h"}', values: 0x9 1x20}
      - {series: 'skewd_segment_quality_degraded{job="skewd",model="m",segment="EU",window="24h"}', values: 0x9 1x20}
      - {series: 'skewd_finding_rank{job="skewd",model="m",about="quality",finding="auc is 0.71, against 0.83"}', values: 1x30}
      - {series: 'skewd_canary_decided{job="skewd",model="good"}', values: 0x9 1x20}
      - {series: 'skewd_canary_passed{job="skewd",model="good"}', values: 0x9 1x20}
      - {series: 'skewd_canary_decided{job="skewd",model="bad"}', values: 0x9 1x20}
      - {series: 'skewd_canary_passed{job="skewd",model="bad"}', values: 0x30}
      - {series: 'skewd_finding_rank{job="skewd",model="bad",about="canary",finding="29% are positive, against 12%"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SkewdCanaryFailed}
      - {eval_time: 15m, alertname: SkewdQualityDegraded}
      - eval_time: 25m
        alertname: SkewdQualityDegraded
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m}
            exp_annotations:
              summary: "m: quality has fallen: auc is 0.71, against 0.83"
              description: It is below the baseline's ordinary range, by more than noise.
              runbook_url: docs/alerts.md#skewdqualitydegraded
              status_page: http://a:12774/?model=m
      - eval_time: 15m
        alertname: SkewdCanaryFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: bad}
            exp_annotations:
              summary: "bad: the canary has failed: 29% are positive, against 12%"
              description: It differs from the model that it is judged against, on the same traffic.
              runbook_url: docs/alerts.md#skewdcanaryfailed
              status_page: http://a:12774/?model=bad

  - name: blindness names its cause, though it comes and goes, and a model that waits is quiet
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_model_blind{job="skewd",model="m"}', values: 0x9 stale _ 0 stale _ 0 stale _ 0 stale}
      - {series: 'skewd_model_blind{job="skewd",model="m",cause="no_leader"}', values: _x10 1 1 stale 1 1 stale 1 1 stale 1x20}
      - {series: 'skewd_model_blind{job="skewd",model="silent",cause="no_events"}', values: 1x40}
      - {series: 'skewd_model_blind{job="skewd",instance="new",model="seen",cause="behind"}', values: 1x40}
      - {series: 'skewd_model_blind{job="skewd",instance="old",model="seen"}', values: 0x40}
      - {series: 'skewd_finding_rank{job="skewd",model="m",about="blind",verdict="no_leader",finding="partition 2 of topic t has no leader"}', values: _x10 1 1 stale 1 1 stale 1 1 stale 1x20}
      - {series: 'skewd_model_waiting{job="skewd",model="next"}', values: 1x40}
      - {series: 'skewd_window_state{job="skewd",model="next",window="5m",state="stalled"}', values: 1x40}
      - {series: 'skewd_last_event_timestamp_seconds{job="skewd",model="next"}', values: 0x40}
      - {series: 'skewd_expect_events_within_seconds{job="skewd",model="next"}', values: 60x40}
    alert_rule_test:
      - {eval_time: 12m, alertname: SkewdBlind}
      - eval_time: 18m
        alertname: SkewdBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd, model: m}
            exp_annotations:
              summary: "m is not being watched (no_leader): partition 2 of topic t has no leader"
              description: It shows no scores of current events, so a break would not be seen.
              runbook_url: docs/alerts.md#skewdblind
              status_page: http://a:12774/?model=m
      - {eval_time: 35m, alertname: SkewdWindowsStalled}
      - {eval_time: 35m, alertname: SkewdNoEvents}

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
              runbook_url: docs/alerts.md#skewdnoevents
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
              runbook_url: docs/alerts.md#skewdeventsrejected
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
              runbook_url: docs/alerts.md#skewdwindowsstalled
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
              runbook_url: docs/alerts.md#skewdreplicadown
              status_page: http://b/
      - {eval_time: 30m, alertname: SkewdReplicaDown}
      - eval_time: 30m
        alertname: SkewdDown
        exp_alerts: &down
          - exp_labels: {severity: critical, job: skewd}
            exp_annotations:
              summary: "skewd is down: 0 replicas are working"
              description: None answers with its main loop turning, so no model is being watched.
              runbook_url: docs/alerts.md#skewddown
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

  - name: not ready pages once no replica is for most of the time
    interval: 1m
    input_series:
      - *up
      - {series: 'skewd_ready{job="skewd",instance="a"}', values: 0x30}
      - {series: 'skewd_ready{job="skewd",instance="b"}', values: 1x9 0 0 1 0 0 1 0 0 1 0 0 1}
    alert_rule_test:
      - {eval_time: 12m, alertname: SkewdNotReady}
      - eval_time: 20m
        alertname: SkewdNotReady
        exp_alerts:
          - exp_labels: {severity: critical, job: skewd}
            exp_annotations:
              summary: "skewd cannot work: 0 replicas are ready"
              description: It runs, but lacks Kafka, a topic or its store. The status page says which.
              runbook_url: docs/alerts.md#skewdnotready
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
              runbook_url: docs/alerts.md#skewdlaggrowing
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
              runbook_url: docs/alerts.md#skewdoffsetslost
              status_page: http://a:12774/
      - eval_time: 25m
        alertname: SkewdReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: skewd}
            exp_annotations:
              summary: skewd refused a changed config or baseline on 1 of its replicas
              description: The old one is still running, but a restart would fail. The log names the fault.
              runbook_url: docs/alerts.md#skewdreloadfailed
              status_page: http://a:12774/
      - {eval_time: 45m, alertname: SkewdOffsetsLost}
      - {eval_time: 45m, alertname: SkewdReloadFailed}
