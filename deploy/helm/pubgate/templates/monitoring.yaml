{{- $labels := merge (include "pubgate.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  # This makes the job `pubgate`, which the rules expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "pubgate.selector" . | nindent 6 }}
      app.kubernetes.io/component: internal
  endpoints:
    - {port: internal, path: /metrics}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pubgate.name" . }}-dashboard
  labels: {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  pubgate.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
