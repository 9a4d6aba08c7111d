"""Helpers that know nothing of runs, tests or models."""
