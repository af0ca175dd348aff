route:
  receiver: chat
  # Twenty broken features of one model are one notification.
  group_by: [job, namespace, model]
  group_wait: 30s
  group_interval: 2m
  repeat_interval: 12h
  routes:
    # A model's routing labels can be matched here too, as in team="payments".
    - matchers: ['severity="critical"']
      receiver: pager
      group_interval: 1m
      repeat_interval: 4h
    # Skew can last for months, so it is told apart from the rest and seldom repeated.
    - matchers: ['severity="info"']
      repeat_interval: 4d

inhibit_rules:
  # A break that has come to matter is told once.
  - source_matchers: ['alertname=~"Skewd.+"', 'severity="critical"']
    target_matchers: ['severity="warning"']
    equal: [alertname, job, namespace, model, feature, segment]
  # A dead feed explains the model's other alerts, except those that say why it is dead.
  - source_matchers: ['alertname="SkewdNoEvents"']
    target_matchers: ['alertname=~"Skewd.+"', 'alertname!~"SkewdNoEvents|SkewdEventsRejected|SkewdBlind"']
    equal: [job, namespace, model]
  # Blindness names the cause of a stall.
  - source_matchers: ['alertname="SkewdBlind"']
    target_matchers: ['alertname="SkewdWindowsStalled"']
    equal: [job, namespace, model]
  # A dead monitor explains everything.
  - source_matchers: ['alertname=~"SkewdDown|SkewdNotReady"']
    target_matchers: ['alertname=~"Skewd.+"', 'alertname!~"SkewdDown|SkewdNotReady"']
    equal: [job, namespace]

# Put your own slack_configs, pagerduty_configs or the like in place of these webhooks.
receivers:
  - name: chat
    webhook_configs:
      - url: http://inbox:8080/chat
  - name: pager
    webhook_configs:
      - url: http://inbox:8080/pager
