"""From the suspects to the edits worth trying. Start at `candidates`."""
