"""Elog source text: its tree, its parser and its printer."""
