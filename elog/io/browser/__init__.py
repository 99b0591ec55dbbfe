"""Drives Chromium, which reaches the network only through Elog's own client. Playwright is loaded on first use."""
