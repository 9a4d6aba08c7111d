"""DevAssist's own tools, providers, test runners, verifiers and sandboxes, as plugins."""
