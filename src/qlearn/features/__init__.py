"""Features: what the weights of a linear value multiply."""
