"""The commands, one a file. Each parses, calls and prints. `main.py` imports only the one in use."""
