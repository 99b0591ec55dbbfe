"""From a tuple's record to rows of database tables."""
