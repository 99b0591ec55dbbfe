"""A result's data on its way out: writers, schemas, comparison with labels, and validation into a user's class."""
