"""Agreement on regions: which are of one object, and what they say about each other."""
