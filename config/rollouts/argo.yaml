# Holds a step of an Argo rollout until skewd has judged the canary. Needs Argo Rollouts 1.8.
#
#   steps:
#     - setWeight: 10
#     - analysis:
#         templates: [{templateName: skewd-canary}]
#         args: [{name: model, value: canary}]
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: skewd-canary
spec:
  args:
    - name: model # the skewd model that has `against`
    - name: prometheus
      value: http://prometheus-operated.monitoring:9090
  metrics:
    - name: skewd-canary
      initialDelay: 5m
      interval: 1m
      # Three passes in a row go on, and one failure aborts. Two hours with no verdict pause.
      successCondition: result[0] == 1
      failureCondition: result[0] == -1
      consecutiveSuccessLimit: 3
      failureLimit: 0
      inconclusiveLimit: 120
      provider:
        prometheus:
          address: "{{args.prometheus}}"
          # Always one number: 1 passed, -1 failed, and 0 undecided or not known.
          query: |
            min(2 * skewd_canary_passed{model="{{args.model}}"} - skewd_canary_decided{model="{{args.model}}"})
            or vector(0)
