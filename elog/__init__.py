"""Elog turns web pages into typed records. `__init__.pyi` lists its whole public interface."""

import lazy_loader

# On demand, so that a run starts no slower for all that it does not use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
