"""Running the tests to gather evidence. Start at `spectrum`."""
