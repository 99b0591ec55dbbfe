"""A program and a document give records. Nothing here reads a file or the network."""
