"""Many fixes from one file, under one budget, on this machine or on Temporal's workers."""
