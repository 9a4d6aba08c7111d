"""A recorded run, written up for a reviewer from its journal alone."""
