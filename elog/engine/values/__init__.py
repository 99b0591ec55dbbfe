"""Readers that turn text into typed values. They know nothing of documents or rules."""
