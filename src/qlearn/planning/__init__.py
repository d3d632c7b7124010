"""Exact answers from a model, and sampled ones without."""
