"""A run in a process of its own, so that many run at once and each can be stopped."""
