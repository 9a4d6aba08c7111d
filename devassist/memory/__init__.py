"""What earlier runs on a project found out."""
