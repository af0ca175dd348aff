{{- /* The two files are links to the ones that Prometheus and Grafana load without Helm. */}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "skewd.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  # The rules look for the job name skewd, which is this label's value.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "skewd.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if hasKey .Values.config "listen_tls" }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- if .Values.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "skewd.metadata" (dict "root" . "labels" .Values.rules.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "skewd.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.dashboard.labels) | nindent 2 }}
data:
  skewd.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
