"""Fetches pages. Importing it is cheap: the HTTP and robots.txt libraries are loaded with the first request."""
