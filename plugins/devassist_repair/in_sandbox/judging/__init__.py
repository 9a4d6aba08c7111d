"""Whether an edit passes, how it scores, and when to stop. Start at `appraiser`."""
