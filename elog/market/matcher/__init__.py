"""Finds the offers of different sources that are the same product."""
