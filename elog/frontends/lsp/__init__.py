"""The language server. It reads rules and CSV tables, and runs nothing that a workspace holds."""
