{{- define "skewd.name" -}}
{{ ternary .Release.Name (printf "%s-skewd" .Release.Name) (contains "skewd" .Release.Name) }}
{{- end }}

{{- define "skewd.selector" -}}
app.kubernetes.io/name: skewd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the chart's context, and optionally a suffix for the name and more labels. */}}
{{- define "skewd.metadata" -}}
name: {{ include "skewd.name" .root }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "skewd.selector" .root | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- range $name, $value := .labels }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end }}
