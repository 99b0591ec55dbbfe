"""A small shop to crawl, served on loopback with the standard library alone."""

from .catalogue import Product, catalogue
from .routes import PASSWORD, USER
from .server import Shop

__all__ = ["PASSWORD", "USER", "Product", "Shop", "catalogue"]
