"""The commands. Each one parses, calls and prints, and imports what it needs only when run."""
