"""Compiling users' functions without changing what they compute."""
