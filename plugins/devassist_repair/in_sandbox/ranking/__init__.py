"""From the evidence to a list of suspect statements. Start at `weights`."""
