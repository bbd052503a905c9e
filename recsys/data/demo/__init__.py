"""A generated insurer. Results on it show that the code works, and nothing about real customers."""

from recsys.data.demo.generator import generate

__all__ = ["generate"]
