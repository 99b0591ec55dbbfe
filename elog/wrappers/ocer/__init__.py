"""Learned wrappers: what an `.ocer` file holds, and how it compiles into Elog."""
