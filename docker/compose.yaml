# Cassandra, the sample data and its rollups, the API on http://127.0.0.1:8080, and Grafana on port 3000.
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
    command: [serve, --allow-anonymous, --points, /sample/points.csv, --vehicles, /sample/vehicles.csv]
    volumes: ["../src/jobs/sample:/sample:ro"]
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 40s
    depends_on: { init: { condition: service_completed_successfully } }

  grafana:
    image: grafana/grafana:12.1.0
    # No login is needed, for the same reason.
    environment: { GF_AUTH_ANONYMOUS_ENABLED: "true", GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer }
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/trendgate.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/trendgate.yaml:ro
      - ./grafana/sample.json:/etc/grafana/dashboards/sample.json:ro
    depends_on: [api]
