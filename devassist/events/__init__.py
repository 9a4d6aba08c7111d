"""What happens in a run: the event types, the bus that carries them, and their wording."""
