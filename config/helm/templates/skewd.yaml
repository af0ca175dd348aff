{{- $name := include "skewd.name" . }}
{{- $sqlite := eq (dig "state" "backend" "sqlite" .Values.config) "sqlite" }}
{{- $claim := and $sqlite .Values.persistence.enabled }}
{{- $scheme := ternary "HTTPS" "HTTP" (hasKey .Values.config "listen_tls") }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "several replicas need config.state.backend: kafka" }}
{{- end }}
{{- if not (or $sqlite .Values.config.kafka.group_id) }}
{{- fail "the kafka backend needs config.kafka.group_id: a name that no other deployment uses" }}
{{- end }}
{{- if or .Values.config.listen (dig "state" "path" "" .Values.config) }}
{{- fail "the chart sets the port and the state's folder: remove config.listen and config.state.path" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "skewd.metadata" (dict "root" .) | nindent 2 }}
data:
  skewd.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "skewd.metadata" (dict "root" .) | nindent 2 }}
  annotations:
    {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "skewd.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # One process at a time may hold the sqlite store.
    type: {{ ternary "Recreate" "RollingUpdate" $sqlite }}
  selector:
    matchLabels:
      {{- include "skewd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "skewd.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # These keys take a restart to change. skewd reloads the others by itself.
        checksum/restart: {{ pick .Values.config "state" "listen_tls" | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named skewd would otherwise set variables like SKEWD_PORT.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: skewd
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: SKEWD_LOG_FORMAT, value: json}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - {name: http, containerPort: 12774}
          startupProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ $scheme }}}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/skewd, readOnly: true}
            - {name: state, mountPath: /var/lib/skewd}
            {{- if .Values.baselinesConfigMap }}
            - {name: baselines, mountPath: /baselines, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- if $claim }}
        - {name: state, persistentVolumeClaim: {claimName: {{ $name }}}}
        {{- else }}
        - {name: state, emptyDir: {}}
        {{- end }}
        {{- with .Values.baselinesConfigMap }}
        - {name: baselines, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "skewd.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "skewd.selector" . | nindent 4 }}
  publishNotReadyAddresses: true # the status page says why a pod is not ready
  ports:
    - {name: http, port: 12774, targetPort: http}
{{- if $claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "skewd.metadata" (dict "root" .) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
