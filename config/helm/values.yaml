# Build the image from the Dockerfile, push it, and name it here.
image:
  repository: skewd
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# This is skewd.yaml: see docs/config.md. A change is picked up without a restart.
# Write ${NAME} for a secret, and give it in `env` or `envFrom`. Leave out `listen` and `state.path`.
config:
  kafka:
    bootstrap_servers: [kafka:9092]
  state:
    backend: sqlite # or kafka, which needs a kafka.group_id and allows several replicas
  models:
    - name: fraud
      topic: fraud-features
      baseline: /baselines/fraud.skewd # or a URL, like s3://bucket/fraud.skewd

# A ConfigMap of baseline files, to mount at /baselines. It holds 1 MiB: larger ones need a URL.
baselinesConfigMap: ""

replicas: 1

# A volume for the sqlite store. Without one, a new pod refills its windows from Kafka, and has
# lost the stream's past and its copies of baselines at URLs.
persistence:
  enabled: true
  size: 5Gi
  storageClass: "" # the cluster's default

# These two need the Prometheus Operator. Their labels are what your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
  tlsConfig: {} # with config.listen_tls
rules: # they cover every skewd that a Prometheus scrapes, so enable them in one release only
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar to load.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

serviceAccount:
  annotations: {} # for a cloud role, like eks.amazonaws.com/role-arn

resources:
  requests: {cpu: 250m, memory: 384Mi}
  limits: {memory: 1Gi}

env: []
envFrom: []
volumes: []
volumeMounts: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
