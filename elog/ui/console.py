"""The Console's routes."""

from elog.ui.sections import Section

SECTION = Section("console", "Console", lambda site: [])
