"""One module a subcommand. Each defines `command`, and is imported only when that is used."""
