"""Where the project's code runs: its Python, its sandboxes and the model's copy of it."""
