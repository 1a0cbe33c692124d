# docs/deploy.md goes from an empty bucket to a monitored fleet with these values.

image:
  # Required: where you pushed the image that `docker build .` makes.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The gateway's settings, as in docs/configuration.md. `store.url` is required, and must name a bucket.
# The chart sets the listeners, TLS and the shutdown times. Secrets go in `secrets`.
settings:
  store: {}
  log:
    format: json

# Secret settings, each taken from a key of an existing Secret:
#   auth.secret: {name: pubgate, key: secret}
#   store.credentials.secret_access_key: {name: bucket, key: secret}
secrets: {}

# Lets workers sign in with this cluster's service-account tokens, for the audience `pubgate`.
clusterTokens:
  # What `kubectl get --raw /.well-known/openid-configuration` gives as `issuer`. Empty turns this off.
  issuer: ""
  jwksUrl: https://kubernetes.default.svc/openid/v1/jwks
  # As [[auth.grants]], without `issuer`:
  #   - {subject: "system:serviceaccount:shop:*", namespace: shop, actions: [publish], scopes: ["*"]}
  grants: []

shutdown:
  # How long a replica goes on serving after it is told to stop. Balancers must have dropped it by then.
  delaySeconds: 15
  # How long the work under way may take after that.
  graceSeconds: 25

serviceAccount:
  create: true
  # The default is the release's full name.
  name: ""
  annotations: {}
  # Lets a pod with no AWS identity of its own use its node's role, through instance metadata.
  useNodeRole: false

tls:
  # A kubernetes.io/tls Secret for the public listener. Empty serves plain HTTP.
  secretName: ""

service:
  type: ClusterIP
  port: 8470
  annotations: {}

# It routes to the public listener only.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecretName: ""
  annotations: {}

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  rules: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which your Prometheus selects monitors and rules.
  labels: {}

# The memory is three times the default `limits.in_flight_bytes`, and the caches.
resources:
  requests: {cpu: 500m, memory: 2560Mi}
  limits: {memory: 2560Mi}

env: []
volumes: []
volumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
