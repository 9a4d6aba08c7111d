"""Running the project's tests, and deciding what they prove."""
