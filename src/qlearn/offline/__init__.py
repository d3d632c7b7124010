"""`fit`: a policy from a log of past decisions."""
