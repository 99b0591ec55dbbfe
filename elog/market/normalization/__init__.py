"""Gives the texts, quantities, codes and prices of different shops one form."""
