"""`annograde.export`: choosing regions, then writing them whole or not at all."""
