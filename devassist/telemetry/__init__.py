"""OpenTelemetry, as a listener on the events."""
