# Cassandra, the sample data and its rollups, and the API on http://127.0.0.1:8080.
#   docker compose -f docker/compose.yaml up --build
# The sample goes into empty tables only, so take the stack `down` before bringing it `up` again.
name: trendgate

x-trendgate: &trendgate
  build: { context: .., dockerfile: docker/Dockerfile }
  environment: { TRENDGATE_NODES: "cassandra:9042" }
  read_only: true

services:
  cassandra:
    image: cassandra:5.0
    environment: { MAX_HEAP_SIZE: 1G, HEAP_NEWSIZE: 256M }
    healthcheck:
      test: [CMD, cqlsh, -e, DESCRIBE KEYSPACES]
      interval: 5s
      timeout: 20s
      retries: 60

  init:
    <<: *trendgate
    command: [init]
    depends_on: { cassandra: { condition: service_healthy } }

  sample:
    <<: *trendgate
    command: [load, sample]
    depends_on: { init: { condition: service_completed_successfully } }

  rollup:
    <<: *trendgate
    command: [rollup, --follow]
    # As process 1 it would ignore SIGTERM.
    init: true
    depends_on: { sample: { condition: service_completed_successfully } }

  api:
    <<: *trendgate
    # No key is needed, because the port is published on loopback only.
    command: [serve, --allow-anonymous]
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 35s
    depends_on: { init: { condition: service_completed_successfully } }
