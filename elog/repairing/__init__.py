"""Makes a wrapper fit its site again: a learned one is retrained, and a written one is edited."""

from elog.repairing.accompanying import learn_companion
from elog.repairing.outcome import MODES, Mode, Repair
from elog.repairing.procedure import repair
from elog.repairing.versions import rollback

__all__ = ["MODES", "Mode", "Repair", "learn_companion", "repair", "rollback"]
