# The smallest deployment. The Helm chart in config/helm also has a volume and the alert rules.
# Push an image built from the Dockerfile and name it below. Then:
#
#   kubectl create configmap skewd-baselines --from-file=fraud.skewd
#   kubectl apply -f config/kubernetes.yaml
#
# A change to either ConfigMap is picked up without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: skewd
data:
  skewd.yaml: |
    kafka:
      bootstrap_servers: [kafka:9092]
    models:
      - name: fraud
        topic: fraud-features
        baseline: /baselines/fraud.skewd
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skewd
spec:
  replicas: 1  # more are spares, or share the work with `state: {backend: kafka}`
  selector:
    matchLabels: {app: skewd}
  template:
    metadata:
      labels: {app: skewd}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: skewd
          image: skewd:0.2.0
          env:
            - {name: SKEWD_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 12774}
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/skewd, readOnly: true}
            - {name: baselines, mountPath: /baselines, readOnly: true}
            - {name: state, mountPath: /var/lib/skewd}
      volumes:
        - {name: config, configMap: {name: skewd}}
        # A ConfigMap holds 1 MiB. Give a larger baseline as a URL, like s3://bucket/fraud.skewd.
        - {name: baselines, configMap: {name: skewd-baselines}}
        # A new pod refills its windows from Kafka. A persistent volume spares it that.
        - {name: state, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: skewd
  labels: {app: skewd}
spec:
  selector: {app: skewd}
  publishNotReadyAddresses: true  # the status page says why a pod is not ready
  ports:
    - {name: http, port: 12774, targetPort: http}
