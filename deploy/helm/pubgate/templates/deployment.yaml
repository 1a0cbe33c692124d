apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "pubgate.name" . }}
  labels: {{- include "pubgate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # A new replica must stay ready this long, so that balancers have it before an old one leaves.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "pubgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "pubgate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      # Settings are read once, so a change must replace the pods.
      annotations: {{- merge (dict "checksum/settings" (include "pubgate.settings" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "pubgate.serviceAccount" . }}
      automountServiceAccountToken: {{ not (empty .Values.clusterTokens.issuer) }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.graceSeconds 5 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "pubgate.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pubgate
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          ports:
            - {name: public, containerPort: 8470}
            - {name: internal, containerPort: 8471}
          env:
            - {name: PUBGATE_CONFIG, value: /etc/pubgate/settings/pubgate.toml}
            - {name: PUBGATE_SERVER__LISTEN, value: "0.0.0.0:8470"}
            - {name: PUBGATE_SERVER__INTERNAL_LISTEN, value: "0.0.0.0:8471"}
            - {name: PUBGATE_SERVER__SHUTDOWN_DELAY, value: {{ .Values.shutdown.delaySeconds }}s}
            - {name: PUBGATE_SERVER__SHUTDOWN_GRACE, value: {{ .Values.shutdown.graceSeconds }}s}
            {{- if not .Values.serviceAccount.useNodeRole }}
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: PUBGATE_SERVER__TLS__CERT_FILE, value: /etc/pubgate/tls/tls.crt}
            - {name: PUBGATE_SERVER__TLS__KEY_FILE, value: /etc/pubgate/tls/tls.key}
            - {name: PUBGATE_SERVER__INTERNAL_TLS__ENABLED, value: "false"}
            {{- end }}
            {{- range $setting, $_ := .Values.secrets }}
            - name: PUBGATE_{{ $setting | replace "." "__" | replace "-" "_" | upper }}_FILE
              value: /etc/pubgate/secrets/{{ $setting }}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          # The listeners answer once the store has passed its probe. Readiness also waits for warming.
          startupProbe:
            httpGet: {path: /healthz, port: internal}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: internal}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: internal}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: settings, mountPath: /etc/pubgate/settings, readOnly: true}
            {{- if .Values.secrets }}
            - {name: secrets, mountPath: /etc/pubgate/secrets, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/pubgate/tls, readOnly: true}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ include "pubgate.name" . }}}
        {{- with .Values.secrets }}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $setting, $from := . }}
              - secret:
                  name: {{ $from.name | quote }}
                  items: [{key: {{ $from.key | quote }}, path: {{ $setting | quote }}}]
              {{- end }}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
