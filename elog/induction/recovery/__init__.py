"""Finds a learned wrapper's data again on a page that has changed, and says how sure that is."""
