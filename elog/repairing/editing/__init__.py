"""Repairs a written wrapper by the smallest edit that is found."""

from elog.repairing.editing.editor import Editor

__all__ = ["Editor"]
