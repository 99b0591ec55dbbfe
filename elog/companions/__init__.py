"""A companion is a learned wrapper beside a written one. It recovers the data where the rules no longer fit."""

from elog.companions.files import companion_path, is_companion
from elog.companions.wrapper import accompanied

__all__ = ["accompanied", "companion_path", "is_companion"]
