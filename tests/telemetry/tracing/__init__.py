"""The far side of an export, and runs to export."""
