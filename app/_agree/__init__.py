"""`annograde.agree`."""
