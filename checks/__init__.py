"""Checks: records and measurements in, findings out."""
