"""Folders of PNG masks."""
