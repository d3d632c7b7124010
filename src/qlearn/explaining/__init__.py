"""`explain`: a page that steps through a run."""
