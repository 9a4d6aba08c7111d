"""What a rule knows about the code that it edits. Start at `site`."""
