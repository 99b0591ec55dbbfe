"""Market intelligence: cleanses offers, matches them across shops, keeps their prices, and reports on them."""

import lazy_loader

# On demand: matching imports SciPy, and the warehouse needs an extra.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
