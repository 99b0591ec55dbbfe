"""Loads a wrapper, runs it, and writes and explains its result."""
