"""A companion is a learned wrapper beside a written one. It recovers the data where the rules no longer fit."""
