"""The user's toolchains: finding them, and what of them a sandbox is shown."""
