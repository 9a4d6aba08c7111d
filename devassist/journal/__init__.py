"""What a run leaves behind: its events and its patch, outside the project."""
