"""The Market's routes."""

from elog.ui.sections import Section

SECTION = Section("market", "Market", lambda site: [])
