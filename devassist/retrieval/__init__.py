"""Finding the code that a request is about, from a snapshot alone. Nothing here runs it."""
