"""The findings table, read back with a reviewer's decisions."""
