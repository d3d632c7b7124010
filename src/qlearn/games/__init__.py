"""Several learners in one repeated game."""
