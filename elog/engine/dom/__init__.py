"""Documents, the web objects in them, and the paths that select those."""
