apiVersion: v1
kind: Service
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- include "pubgate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "pubgate.selector" . | nindent 4 }}
  ports:
    - {name: public, port: {{ .Values.service.port }}, targetPort: public}
---
# The internal listener has a Service of its own, so that exposing the other never exposes it.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pubgate.name" . }}-internal
  labels: {{- include "pubgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: internal
spec:
  type: ClusterIP
  selector: {{- include "pubgate.selector" . | nindent 4 }}
  ports:
    - {name: internal, port: 8471, targetPort: internal}
