# Alerts for skewd, scraped under the job name "skewd". Needs Prometheus 2.42 or later.
#
# Critical is a break that matters, or a dead monitor. Warning is any other break or trouble, and
# info is skew, which can last for months. Every rule drops the labels that tell replicas apart, so
# replicas raise one alert. The rest stay, a model's routing labels among them. Sentences are looked
# up for the annotations and are never labels, so a new wording restarts nothing. Check changes with
#
#   promtool test rules config/prometheus/rules.test.yml
groups:
  - name: skewd-breaks
    rules:
      # 2 for a break that matters, and 1 for any other.
      - record: skewd:window_break:level
        expr: |
          max without (instance, pod, node, pod_template_hash) (
            2 * skewd_feature_critical or skewd_feature_broken == 1
            or 2 * skewd_segment_feature_critical or skewd_segment_feature_broken
          )

      # The scored window with the fewest events is the nearest to now.
      - record: skewd:newest_break:level
        expr: |
          max without (window) (
            skewd:window_break:level and ignoring (feature, segment)
            bottomk without (window) (1,
              max without (instance, pod, node, pod_template_hash) (
                skewd_window_events and ignoring (state) skewd_window_state{state="scored"} == 1
              )
            )
          )

      - record: skewd:lasting_break:level
        expr: skewd:newest_break:level and skewd:newest_break:level offset 3m

      # Longer windows hold a fault for up to a day after its end. Once the shortest has had it and
      # is clean again, they no longer count. A fault that only they can see does count.
      - record: skewd:mended_break:level
        expr: |
          skewd:window_break:level and max_over_time(skewd:mended_break:level[5m])
          or (
            skewd:window_break:level
            and ignoring (window, segment) max_over_time(skewd:lasting_break:level[1d])
            unless ignoring (window) skewd:newest_break:level
          )

      # A break in the dependence between features has no `feature`.
      - record: skewd:open_break:level
        expr: |
          max without (window) (skewd:window_break:level unless skewd:mended_break:level)
          or max without (instance, pod, node, pod_template_hash) (
            skewd_adversarial_broken + skewd_adversarial_critical > 0
          )

      # A break that matters only now and then keeps one severity, and a segment's break is left
      # out while all traffic has it.
      - record: skewd:break:level
        expr: |
          max_over_time(skewd:open_break:level[5m]) and skewd:open_break:level
          unless (
            skewd:open_break:level{segment!=""}
            and ignoring (segment) max_over_time(skewd:open_break:level{segment=""}[10m])
          )

      - alert: SkewdDataBroken
        expr: skewd:break:level{feature!="",segment=""} == 2 unless ignoring (window, instance, pod, node, pod_template_hash) skewd_feature_prediction
        for: 2m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations: &data_broken
          summary: &broken >-
            {{ $labels.model }}: {{ $labels.feature }} is broken{{ with $labels.segment }} within {{ . }}{{ end }}
            {{- with printf `sort(skewd_finding_rank{job=%q,namespace=%q,model=%q,verdict=~"critical|broken",feature=%q,segment=%q})`
            $labels.job $labels.namespace $labels.model $labels.feature $labels.segment | query }}:
            {{ . | first | label "finding" }}{{ end }}
          description: It is unlike every window that skewd knows. Look for a deploy, a failing source or a changed field.
          runbook_url: docs/alerts.md#skewddatabroken
          # external_url where it is set, or else the address of a replica.
          status_page: &status_page >-
            {{ $target := printf "{job=%q,namespace=%q}" $labels.job $labels.namespace }}
            {{- with printf "skewd_status_page_info%s or last_over_time(skewd_status_page_info%s[1d])" $target $target | query }}
            {{- . | first | label "url" }}
            {{- else }}{{ with printf "sort_desc(up%s)" $target | query }}http://{{ . | first | label "instance" }}{{ end }}
            {{- end }}/
            {{- with $labels.model }}?model={{ urlquery . }}{{ end }}
            {{- with $labels.segment }}&segment={{ urlquery . }}{{ end }}
            {{- with $labels.feature }}&feature={{ urlquery . }}{{ end }}

      - alert: SkewdDataBroken
        expr: skewd:break:level{feature!="",segment=""} == 1 unless ignoring (window, instance, pod, node, pod_template_hash) skewd_feature_prediction
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations: *data_broken

      - alert: SkewdPredictionSkew
        expr: skewd:break:level{segment=""} and ignoring (window, instance, pod, node, pod_template_hash) skewd_feature_prediction
        for: 2m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: *broken
          description: >-
            {{ with printf `sort(min by (feature) (skewd_finding_rank{job=%q,namespace=%q,model=%q,verdict=~"critical|broken",feature!="",feature!=%q}))`
            $labels.job $labels.namespace $labels.model $labels.feature | query }}These inputs broke with it:
            {{- range $i, $input := . }}{{ if lt $i 10 }}{{ if $i }},{{ end }} {{ $input.Labels.feature }}{{ else if eq $i 10 }} and more{{ end }}{{ end }}.
            {{- else }}No input broke with it. Look at the model that is being served.{{ end }}
          runbook_url: docs/alerts.md#skewdpredictionskew
          status_page: *status_page

      - alert: SkewdSegmentSkew
        expr: skewd:break:level{segment!=""} == 2
        for: 4m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations: &segment_broken
          summary: *broken
          description: Over all traffic it is not broken. Look at what serves this segment alone.
          runbook_url: docs/alerts.md#skewdsegmentskew
          status_page: *status_page

      - alert: SkewdSegmentSkew
        expr: skewd:break:level{segment!=""} == 1
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations: *segment_broken

      - alert: SkewdAdversarialSkew
        expr: skewd:break:level{feature=""} == 2
        for: 2m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations: &dependence_broken
          summary: >-
            {{ $labels.model }}:
            {{ with printf `sort(skewd_finding_rank{job=%q,namespace=%q,model=%q,about="classifier"})`
            $labels.job $labels.namespace $labels.model | query }}{{ . | first | label "finding" }}
            {{- else }}features no longer agree with each other{{ end }}
          description: Values that belong together no longer do. Look for a join on the wrong key or a stale cache.
          runbook_url: docs/alerts.md#skewdadversarialskew
          status_page: *status_page

      - alert: SkewdAdversarialSkew
        expr: skewd:break:level{feature=""} == 1
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations: *dependence_broken

  - name: skewd-models
    rules:
      # What a break leaves behind in the longer windows is not counted.
      - record: skewd:skewed:count
        expr: |
          (
            count without (feature) (
              max without (window, segment, instance, pod, node, pod_template_hash) (
                skewd_feature_skewed == 1 or skewd_segment_feature_skewed == 1
              )
              unless ignoring (window, segment) max_over_time(skewd:window_break:level[1d])
            )
            or max without (instance, pod, node, pod_template_hash) (skewd_adversarial_skewed) == 1
            unless ignoring (feature, segment) max_over_time(skewd:open_break:level[1d])
          )
          * ignoring (checksum) group_right
          max without (calibrated, instance, pod, node, pod_template_hash) (skewd_baseline_info)

      # One notice for each baseline. Once it fires it stays until a whole day has had no skew, so
      # skew that comes and goes does not repeat it. A new baseline ends it at once.
      - alert: SkewdFeatureSkew
        expr: |
          skewd:skewed:count
          or (
            max_over_time(skewd:skewed:count[1d])
            and ignoring (alertname, alertstate, severity) ALERTS{alertname="SkewdFeatureSkew",alertstate="firing"}
            and ignoring (calibrated, instance, pod, node, pod_template_hash) skewd_baseline_info
          )
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.model }}: live traffic differs from its baseline"
          description: >-
            {{ range printf `sort(min without (instance, pod, node, pod_template_hash) (skewd_finding_rank{job=%q,namespace=%q,model=%q,verdict="skewed"}))`
            $labels.job $labels.namespace $labels.model | query }}
            {{- with .Labels.feature }}{{ . }}{{ end }}{{ with .Labels.segment }} in {{ . }}{{ end }}{{ if .Labels.feature }}: {{ end }}
            {{- .Labels.finding }}. {{ else }}It has within the last day. {{ end }}This is drift, not a break.
          runbook_url: docs/alerts.md#skewdfeatureskew
          status_page: *status_page

      - alert: SkewdQualityDegraded
        expr: |
          max without (window, instance, pod, node, pod_template_hash) (
            skewd_quality_degraded == 1
            or (skewd_segment_quality_degraded == 1 unless ignoring (segment, window) skewd_quality_degraded == 1)
          )
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }}: quality has fallen{{ with $labels.segment }} within {{ . }}{{ end }}
            {{- with printf `skewd_finding_rank{job=%q,namespace=%q,model=%q,about="quality",segment=%q}`
            $labels.job $labels.namespace $labels.model $labels.segment | query }}:
            {{ . | first | label "finding" }}{{ end }}
          description: It is below the baseline's ordinary range, by more than noise.
          runbook_url: docs/alerts.md#skewdqualitydegraded
          status_page: *status_page

      - alert: SkewdCanaryFailed
        expr: max without (instance, pod, node, pod_template_hash) (skewd_canary_decided - skewd_canary_passed) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }}: the canary has failed
            {{- with printf `skewd_finding_rank{job=%q,namespace=%q,model=%q,about="canary"}`
            $labels.job $labels.namespace $labels.model | query }}:
            {{ . | first | label "finding" }}{{ end }}
          description: It differs from the model that it is judged against, on the same traffic.
          runbook_url: docs/alerts.md#skewdcanaryfailed
          status_page: *status_page

      # Two causes have alerts of their own. One replica may be behind while another sees.
      - record: skewd:model_blind:max
        expr: |
          max without (cause, instance, pod, node, pod_template_hash) (
            skewd_model_blind{cause!~"no_events|not_ready|behind"}
          )
          or max without (cause, instance, pod, node, pod_template_hash) (
            skewd_model_blind{cause="behind"} or 0 * skewd_model_blind
          )

      # Blindness that comes and goes, or changes its cause, is still one alert.
      - alert: SkewdBlind
        expr: avg_over_time(skewd:model_blind:max[4m]) >= 0.5 and skewd:model_blind:max
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} is not being watched
            {{- $found := printf `skewd_finding_rank{job=%q,namespace=%q,model=%q,about="blind",verdict!="not_ready"}` $labels.job $labels.namespace $labels.model }}
            {{- with or (query $found) (printf "last_over_time(%s[5m])" $found | query) }}
            ({{ . | first | label "verdict" }}): {{ . | first | label "finding" }}{{ end }}
          description: It shows no scores of current events, so a break would not be seen.
          runbook_url: docs/alerts.md#skewdblind
          status_page: *status_page

      - alert: SkewdNoEvents
        expr: |
          min without (instance, pod, node, pod_template_hash) (time() - skewd_last_event_timestamp_seconds)
          > max without (instance, pod, node, pod_template_hash) (skewd_expect_events_within_seconds)
          unless ignoring (instance, pod, node, pod_template_hash) skewd_model_waiting == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }}: no events for {{ $value | humanizeDuration }}"
          description: That is longer than its expect_events_within. Until events return, skew cannot be seen.
          runbook_url: docs/alerts.md#skewdnoevents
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
          runbook_url: docs/alerts.md#skewdeventsrejected
          status_page: *status_page

      - alert: SkewdWindowsStalled
        expr: |
          count without (window) (
            max without (state, instance, pod, node, pod_template_hash) (skewd_window_state{state="stalled"}) == 1
          )
          unless ignoring (instance, pod, node, pod_template_hash) skewd_model_waiting == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }}: {{ $value }} of its windows stalled"
          description: Event time is not keeping up, so scores are withheld and skew cannot be seen.
          runbook_url: docs/alerts.md#skewdwindowsstalled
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
          runbook_url: docs/alerts.md#skewddown
          status_page: *status_page

      # Readiness that flaps counts too.
      - alert: SkewdNotReady
        expr: max without (instance, pod, node, pod_template_hash) (avg_over_time(skewd_ready[2m]) and skewd_ready) < 0.7
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "skewd cannot work: 0 replicas are ready"
          description: It runs, but lacks Kafka, a topic or its store. The status page says which.
          runbook_url: docs/alerts.md#skewdnotready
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
          runbook_url: docs/alerts.md#skewdreplicadown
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
          runbook_url: docs/alerts.md#skewdlaggrowing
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
          runbook_url: docs/alerts.md#skewdoffsetslost
          status_page: *status_page

      - alert: SkewdReloadFailed
        expr: count without (instance, pod, node, pod_template_hash) (skewd_config_last_reload_successful == 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "skewd refused a changed config or baseline on {{ $value }} of its replicas"
          description: The old one is still running, but a restart would fail. The log names the fault.
          runbook_url: docs/alerts.md#skewdreloadfailed
          status_page: *status_page
