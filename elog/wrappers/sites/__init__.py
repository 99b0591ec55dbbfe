"""A site as jobs and searches use it: a wrapper, a URL, and how named values become its parameters."""
