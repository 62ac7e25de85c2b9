"""How well each model does: what replies, runs and reviews say about it."""
