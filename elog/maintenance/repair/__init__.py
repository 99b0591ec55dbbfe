"""Makes a wrapper fit its site again: a learned one is retrained, and a written one is edited."""
