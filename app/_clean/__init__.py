"""`annograde.clean`."""
