"""Reads a JSON Schema or an XML Schema as the fields that it declares. Its files come through the linker's importer."""

JSON_NOTE = "x-elog"
XML_NOTES = "urn:elog:schema"
"""Where `elog schema` notes what a standard has no word for: a keyword, and the namespace of an attribute."""
