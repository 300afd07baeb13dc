"""`annograde.evaluate`."""
