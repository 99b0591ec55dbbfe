"""`elog repl`. A `Session` holds the state, a `Shell` reports on it, and `commands` acts on what is typed."""
