"""From labelled pages to a learned wrapper."""
