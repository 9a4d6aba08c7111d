"""Living inside the project's test runner, and keeping its forks from doing harm."""
