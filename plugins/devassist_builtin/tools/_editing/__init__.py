"""Finding the passage that a model means, and changing only what it meant to change."""
