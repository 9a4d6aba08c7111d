"""The user's files: copied in, edited in a sandbox, and changed only by a patch."""
