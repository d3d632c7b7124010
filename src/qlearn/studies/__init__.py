"""`sweep`: many runs, and what they show together."""
