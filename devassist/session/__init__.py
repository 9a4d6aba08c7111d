"""One run from end to end: its parts put together, recorded, and its patch delivered."""
