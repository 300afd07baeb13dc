"""`annograde audit`: `score`, with the checks that learn from the dataset."""
