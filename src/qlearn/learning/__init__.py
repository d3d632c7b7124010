"""Agents, `train` and `Learner`."""
