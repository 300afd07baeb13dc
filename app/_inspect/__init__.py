"""`annograde.inspect`."""
