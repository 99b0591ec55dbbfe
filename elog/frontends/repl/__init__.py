"""`elog repl`. A `Session` holds the state, a `Shell` acts on what is typed, and `prompt` and `pipe` feed it."""
