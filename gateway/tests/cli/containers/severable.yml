# Laid over docker-compose.yml. A replica that leaves the network `store` loses MinIO and keeps its
# ports, and its lookups of the missing name go nowhere.

x-gateway: &gateway
  networks: [default, store]
  dns: [127.0.0.1]

services:
  minio:
    networks: [readers, store]
  bucket:
    networks: [store]
  gateway-a: *gateway
  gateway-b: *gateway

networks:
  readers:
  store:
    internal: true
