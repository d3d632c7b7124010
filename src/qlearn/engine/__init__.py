"""Compiled parts over plain arrays: no labels, no I/O, no messages."""
