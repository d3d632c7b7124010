"""`qlearn explain --live`: the page, served with its grid and settings editable."""
