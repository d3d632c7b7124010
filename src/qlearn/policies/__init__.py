"""The policy that every result carries, and its files."""
