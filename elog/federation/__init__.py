"""One query over many sources."""
