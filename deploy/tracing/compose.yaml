# Jaeger and Phoenix, for one machine. See docs/tracing.md.
# Nothing here asks for a password, so every port is bound to loopback.
name: devassist-tracing

services:
  # An exporter has one endpoint, so this copies each trace to both.
  collector:
    image: otel/opentelemetry-collector:0.120.0
    command: ["--config=/etc/collector.yaml"]
    volumes: ["./collector.yaml:/etc/collector.yaml:ro"]
    ports: ["127.0.0.1:4318:4318"]
    depends_on: [jaeger, phoenix]

  jaeger:
    image: jaegertracing/jaeger:2.15.0
    ports: ["127.0.0.1:16686:16686"]

  phoenix:
    image: arizephoenix/phoenix:version-20.19.0
    environment:
      PHOENIX_TELEMETRY_ENABLED: "false"
    ports: ["127.0.0.1:6006:6006"]
