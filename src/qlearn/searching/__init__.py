"""`search`: tuning a policy's weights by its returns."""
