"""Learned wrappers: what an `.ocer` file holds, and the bridge that compiles it into Elog."""
