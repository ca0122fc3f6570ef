# From the repository's root: docker build -f docker/Dockerfile -t trendgate .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock README.md schema.cql ./
# Cargo refuses a manifest whose benchmark is missing.
COPY benches/cluster benches/cluster
COPY explorer explorer
COPY src src
RUN cargo build --release --locked && strip target/release/trendgate

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/trendgate /usr/local/bin/trendgate
ENV TRENDGATE_LISTEN=0.0.0.0:8080 TRENDGATE_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["trendgate"]
CMD ["serve"]
