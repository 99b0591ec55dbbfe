"""The Studio's routes."""

from elog.ui.sections import Section

SECTION = Section("studio", "Studio", lambda site: [])
