"""Which edit is tried next, on which core and by which route. Start at `cores`."""
