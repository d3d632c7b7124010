"""Tetris: its pieces, its rules and its features."""
