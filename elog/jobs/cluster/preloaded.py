"""Imported by the fork server alone: all that a worker would import before its first tuple."""

import gc
from importlib import import_module

gc.disable()  # imports make many objects and no garbage
for _module in ("elog.jobs.cluster.worker", "elog.io.http.transport", "networkx"):
    import_module(_module)
gc.freeze()  # the workers then share these pages of memory
gc.enable()
