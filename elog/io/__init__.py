"""All that reaches outside: files, tables, documents, HTTP, browsers, databases and alerts."""
