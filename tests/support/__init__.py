"""Shared by the tests: small projects, a scripted model, and the installed command."""
