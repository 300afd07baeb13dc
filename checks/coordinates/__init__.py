"""Finding a whole file or annotator whose coordinates were converted wrongly."""
