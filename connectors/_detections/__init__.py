"""The output of a user's own model, laid over a dataset that was already pulled."""
