# A demonstration of two replicas on one MinIO bucket. The default secrets are public, and MinIO's
# image is no longer updated.
# docs/docker.md has a first publication, and the settings.

x-gateway: &gateway
  image: ${PUBGATE_IMAGE:-pubgate:local}
  pull_policy: never
  environment:
    PUBGATE_AUTH__SECRET: ${PUBGATE_AUTH__SECRET:-a-public-secret-for-this-machine-alone}
    PUBGATE_STORE__URL: s3://catalogs/pubgate
    PUBGATE_STORE__ENDPOINT: http://minio:9000
    # A signature covers the host, so URLs are signed for where readers find MinIO.
    PUBGATE_STORE__PUBLIC_ENDPOINT: http://127.0.0.1:${MINIO_PORT:-9000}
    AWS_ACCESS_KEY_ID: pubgate
    AWS_SECRET_ACCESS_KEY: ${MINIO_GATEWAY_PASSWORD:-public-gateway-password}
  volumes:
    - ./examples:/examples:ro,z
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  # Longer than server.shutdown_grace.
  stop_grace_period: 30s

services:
  minio:
    image: &minio ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: admin
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:-public-admin-password}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports:
      - 127.0.0.1:${MINIO_PORT:-9000}:9000
    volumes:
      - objects:/data
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped

  # Makes the bucket, and a user who may do what a gateway needs and no more.
  bucket:
    image: *minio
    entrypoint: [sh, -ec]
    command:
      - |
        mc alias set store http://minio:9000 admin "$$ROOT_PASSWORD"
        mc mb --ignore-existing store/catalogs
        mc admin policy create store pubgate /examples/bucket-policy.json
        mc admin user add store pubgate "$$GATEWAY_PASSWORD"
        mc admin policy attach store pubgate --user pubgate
    environment:
      ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:-public-admin-password}
      GATEWAY_PASSWORD: ${MINIO_GATEWAY_PASSWORD:-public-gateway-password}
    volumes:
      - ./examples:/examples:ro,z
    depends_on:
      minio: { condition: service_healthy }

  gateway-a:
    <<: *gateway
    build:
      context: .
      # Compose 1 passes an unset argument as empty, so the Dockerfile's defaults are repeated.
      args:
        BUILD_IMAGE: ${BUILD_IMAGE:-rust:1.95-bookworm}
        RUNTIME_IMAGE: ${RUNTIME_IMAGE:-gcr.io/distroless/cc-debian13}
    ports:
      - 127.0.0.1:${GATEWAY_A_PORT:-8470}:8470
      - 127.0.0.1:${GATEWAY_A_INTERNAL_PORT:-8471}:8471
    depends_on:
      bucket: { condition: service_completed_successfully }

  gateway-b:
    <<: *gateway
    ports:
      - 127.0.0.1:${GATEWAY_B_PORT:-8480}:8470
      - 127.0.0.1:${GATEWAY_B_INTERNAL_PORT:-8481}:8471
    depends_on:
      bucket: { condition: service_completed_successfully }
      # Only for its image: replicas never talk to each other.
      gateway-a: { condition: service_started }

volumes:
  objects:
