"""`annograde.score`."""
