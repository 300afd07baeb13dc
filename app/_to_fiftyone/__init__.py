"""`annograde.to_fiftyone`."""
