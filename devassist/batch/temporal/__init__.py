"""The same jobs as durable workflows. Only this package needs the `temporal` extra."""
