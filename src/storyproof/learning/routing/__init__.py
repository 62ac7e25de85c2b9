"""Which model to ask: what is known of each, the choice, and carrying it out."""
