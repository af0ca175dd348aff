# Lets a Flagger canary advance only while skewd passes it. Flagger has no "undecided", so each
# check before the verdict counts as failed: `threshold` must cover the wait for 5,000 events.
#
#   analysis:
#     interval: 1m
#     threshold: 30
#     metrics:
#       - name: skewd-canary
#         templateRef: {name: skewd-canary}
#         templateVariables: {model: canary}
#         thresholdRange: {min: 1}
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata:
  name: skewd-canary
spec:
  provider:
    type: prometheus
    address: http://prometheus-operated.monitoring:9090
  # Always one number: 1 passed, -1 failed, and 0 undecided or not known.
  query: |
    min(2 * skewd_canary_passed{model="{{ variables.model }}"} - skewd_canary_decided{model="{{ variables.model }}"})
    or vector(0)
