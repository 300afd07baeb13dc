"""Builders and real servers shared by the tests."""
