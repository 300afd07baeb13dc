"""Where results may be written, and writing them."""
