"""Pages from files, folders, archives and Python objects."""
