"""Pacman: its mazes, its rules and its features."""
