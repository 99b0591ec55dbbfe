"""Wrappers over time: companions, repair and libraries."""
