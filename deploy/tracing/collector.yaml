receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318

exporters:
  otlphttp/jaeger:
    endpoint: http://jaeger:4318
  otlphttp/phoenix:
    endpoint: http://phoenix:6006
  # Neither of them stores metrics, so these go to `docker compose logs collector`.
  debug:
    verbosity: normal

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlphttp/jaeger, otlphttp/phoenix]
    metrics:
      receivers: [otlp]
      exporters: [debug]
