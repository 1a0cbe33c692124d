apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- include "pubgate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "pubgate.selector" . | nindent 6 }}
