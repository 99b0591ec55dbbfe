"""The database's record of runs, tuples, attempts and results."""
