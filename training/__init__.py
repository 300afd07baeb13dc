"""Rebuilds the `fit` network: `python -m training MASKS --work DIR`. See docs/model-card.md."""
