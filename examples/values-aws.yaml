# Helm values for EKS and S3. docs/deploy.md explains each part.
image:
  repository: 123456789012.dkr.ecr.eu-west-1.amazonaws.com/pubgate

settings:
  store:
    url: s3://catalogs/pubgate
    region: eu-west-1
    ambient_credentials: true
    # Remove these two unless you have a key of your own.
    encryption: aws:kms
    kms_key_id: arn:aws:kms:eu-west-1:123456789012:key/KEY_ID

secrets:
  auth.secret: {name: pubgate, key: secret}

clusterTokens:
  issuer: https://oidc.eks.eu-west-1.amazonaws.com/id/CLUSTER_ID
  grants:
    - {subject: "system:serviceaccount:shop:*", namespace: shop, actions: [publish], scopes: ["*"]}

ingress:
  enabled: true
  className: alb
  host: pubgate.example.com
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
    alb.ingress.kubernetes.io/healthcheck-path: /readyz

monitoring:
  serviceMonitor: true
  rules: true
  dashboard: true
