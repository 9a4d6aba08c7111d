"""The tools, providers and sandboxes that ship with DevAssist, as ordinary plugins."""
