# Alerts for skewd, scraped under the job name "skewd". Needs Prometheus 2.42 or later.
#
# Critical is kept for what is worth waking someone: broken data, a skewed prediction and a dead
# monitor. Every rule drops the labels that tell replicas apart, so replicas raise one alert. The
# rest stay, a model's routing labels among them. Check changes with
#
#   promtool test rules config/prometheus/rules.test.yml
groups:
  - name: skewd-models
    rules:
      # Only the scored window with the fewest events counts, so that the page ends with the fault
      # and not a day later. Longer windows go on as SkewdFeatureSkew.
      - record: skewd:feature_broken:ratio
        expr: |
          max without (window, instance, pod, node, pod_template_hash) (
            (
              skewd_feature_skew_cause{cause="missing"} * ignoring (cause) group_left skewd_feature_missing_ratio
              or
              skewd_feature_skew_cause{cause="invalid"} * ignoring (cause) group_left skewd_feature_invalid_ratio
            )
            and ignoring (feature, cause)
            bottomk without (window) (1,
              skewd_window_events and ignoring (state) skewd_window_state{state="scored"} == 1
            )
          )

      - alert: SkewdDataBroken
        expr: skewd:feature_broken:ratio
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.model }}: {{ $labels.feature }} is {{ $labels.cause }} in {{ $value | humanizePercentage }} of events"
          description: That is far more than in training. Look for a failing source or a changed field.
          runbook_url: docs/operations.md#skewddatabroken
          # external_url where it is set, or else the address of a replica.
          status_page: &status_page >-
            {{ $target := printf "{job=%q,namespace=%q}" $labels.job $labels.namespace }}
            {{- with printf "skewd_status_page_info%s or last_over_time(skewd_status_page_info%s[1d])" $target $target | query }}
            {{- . | first | label "url" }}
            {{- else }}{{ with printf "sort_desc(up%s)" $target | query }}http://{{ . | first | label "instance" }}{{ end }}
            {{- end }}/
            {{- with $labels.model }}?model={{ urlquery . }}{{ end }}
            {{- with $labels.feature }}&feature={{ urlquery . }}{{ end }}

      - alert: SkewdPredictionSkew
        expr: |
          max without (window, instance, pod, node, pod_template_hash) (
            skewd_psi and skewd_feature_skewed == 1 and skewd_feature_prediction
          )
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.model }}: the prediction {{ $labels.feature }} is skewed (PSI {{ printf "%.2f" $value }})'
          description: &windows >-
            It differs from training in these windows:
            {{- range printf "max by (window) (skewd_feature_skewed{job=%q,namespace=%q,model=%q,feature=%q}) == 1"
            $labels.job $labels.namespace $labels.model $labels.feature | query | sortByLabel "window" }}
            {{ .Labels.window }}{{ else }} none any more{{ end }}.
          runbook_url: docs/operations.md#skewdpredictionskew
          status_page: *status_page

      - alert: SkewdFeatureSkew
        expr: |
          max without (window, instance, pod, node, pod_template_hash) (
            skewd_psi and skewd_feature_skewed == 1 unless skewd_feature_prediction
          )
          unless ignoring (cause) skewd:feature_broken:ratio
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }}: {{ $labels.feature }} is skewed (PSI {{ printf "%.2f" $value }})'
          description: *windows
          runbook_url: docs/operations.md#skewdfeatureskew
          status_page: *status_page

      - alert: SkewdSegmentSkew
        expr: |
          max without (window, instance, pod, node, pod_template_hash) (
            skewd_segment_psi and skewd_segment_feature_skewed == 1
            unless ignoring (segment, window) skewd_feature_skewed == 1
          )
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }}: {{ $labels.feature }} is skewed within {{ $labels.segment }} (PSI {{ printf "%.2f" $value }})'
          description: Over all traffic it looks normal. Look at what serves this segment alone.
          runbook_url: docs/operations.md#skewdsegmentskew
          status_page: *status_page

      - alert: SkewdAdversarialSkew
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            skewd_adversarial_auc and skewd_adversarial_skewed == 1
          )
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }}: live rows can be told from training rows (AUC {{ printf "%.2f" $value }})'
          description: >-
            The classifier goes mostly by:
            {{- range printf "sort_desc(max by (feature) (skewd_adversarial_importance{job=%q,namespace=%q,model=%q}) > 0.1)"
            $labels.job $labels.namespace $labels.model | query }}
            {{ .Labels.feature }} ({{ .Value | humanizePercentage }}){{ else }} no one feature{{ end }}.
          runbook_url: docs/operations.md#skewdadversarialskew
          status_page: *status_page

      - alert: SkewdNoEvents
        expr: |
          min without (instance, pod, node, pod_template_hash) (time() - skewd_last_event_timestamp_seconds)
          > max without (instance, pod, node, pod_template_hash) (skewd_expect_events_within_seconds)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }}: no events for {{ $value | humanizeDuration }}"
          description: That is longer than its expect_events_within. Until events return, skew cannot be seen.
          runbook_url: docs/operations.md#skewdnoevents
          status_page: *status_page

      # Tombstones are normal on compacted topics.
      - alert: SkewdEventsRejected
        expr: |
          sum without (instance, pod, node, pod_template_hash) (
            rate(skewd_events_rejected_total{reason!="tombstone"}[5m])
          )
          / ignoring (reason) group_left
          sum without (instance, pod, node, pod_template_hash) (
            rate(skewd_events_total[5m])
            + sum without (reason) (rate(skewd_events_rejected_total{reason!="tombstone"}[5m]))
          )
          > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }}: {{ $value | humanizePercentage }} of events are rejected as {{ $labels.reason }}"
          description: They are in no window, so the scores describe only the rest.
          runbook_url: docs/operations.md#skewdeventsrejected
          status_page: *status_page

      - alert: SkewdWindowsStalled
        expr: |
          count without (window) (
            max without (state, instance, pod, node, pod_template_hash) (skewd_window_state{state="stalled"}) == 1
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }}: {{ $value }} of its windows stalled"
          description: Event time is not keeping up, so scores are withheld and skew cannot be seen.
          runbook_url: docs/operations.md#skewdwindowsstalled
          status_page: *status_page

  - name: skewd-daemon
    rules:
      - alert: SkewdDown
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            up{job="skewd"} * skewd_healthy or up{job="skewd"}
          ) == 0
          or absent(up{job="skewd"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "skewd is down: 0 replicas are working"
          description: None answers with its main loop turning, so no model is being watched.
          runbook_url: docs/operations.md#skewddown
          status_page: *status_page

      - alert: SkewdNotReady
        expr: max without (instance, pod, node, pod_template_hash) (skewd_ready) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "skewd cannot work: 0 replicas are ready"
          description: It runs, but lacks Kafka, a topic or its store. The status page says which.
          runbook_url: docs/operations.md#skewdnotready
          status_page: *status_page

      - alert: SkewdReplicaDown
        expr: |
          count without (instance, pod, node, pod_template_hash) (
            up{job="skewd"} unless skewd_healthy * skewd_ready == 1
          )
          and max without (instance, pod, node, pod_template_hash) (skewd_healthy * skewd_ready) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "skewd: {{ $value }} of its replicas down or not ready"
          description: The others carry on, with less to spare.
          runbook_url: docs/operations.md#skewdreplicadown
          status_page: *status_page

      - record: skewd:consumer_lag_messages:sum
        expr: |
          sum without (partition) (
            max without (instance, pod, node, pod_template_hash) (skewd_consumer_lag_messages)
          )

      # A backlog that takes under a minute to count is a busy topic's normal state.
      - alert: SkewdLagGrowing
        expr: |
          skewd:consumer_lag_messages:sum > 1000
          and deriv(skewd:consumer_lag_messages:sum[10m]) > 0
          unless skewd:consumer_lag_messages:sum < on (job, namespace, topic) group_left
          60 * sum by (job, namespace, topic) (
            max by (job, namespace, topic, instance) (
              rate(skewd_events_total[5m]) * ignoring (topic) group_left (topic) skewd_model_info
            )
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "skewd is {{ $value | humanize }} messages behind on {{ $labels.topic }}, and falling further"
          description: Scores will come late or be withheld.
          runbook_url: docs/operations.md#skewdlaggrowing
          status_page: *status_page

      - alert: SkewdOffsetsLost
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            round(increase(skewd_offset_resets_total[15m]))
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: "skewd lost its place on {{ $labels.topic }} ({{ $labels.reason }}; resets in 15m: {{ $value }})"
          description: Events may have gone before they were counted. skewd carries on from the oldest that is left.
          runbook_url: docs/operations.md#skewdoffsetslost
          status_page: *status_page

      - alert: SkewdReloadFailed
        expr: count without (instance, pod, node, pod_template_hash) (skewd_config_last_reload_successful == 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "skewd refused a changed config or baseline on {{ $value }} of its replicas"
          description: The old one is still running, but a restart would fail. The log names the fault.
          runbook_url: docs/operations.md#skewdreloadfailed
          status_page: *status_page
