apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- include "pubgate.labels" . | nindent 4 }}
data:
  pubgate.toml: {{ include "pubgate.settings" . | toYaml | indent 2 | trim }}
