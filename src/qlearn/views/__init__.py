"""Reports, drawn from plain arrays and labels."""
