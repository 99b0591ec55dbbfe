"""A model as a JSON Schema and as an XML Schema."""

from elog.output.json_schemas import json_schema
from elog.output.xml_schemas import xml_schema

__all__ = ["json_schema", "xml_schema"]
