"""For each kind of customer, a blend of the models that did best on validation data."""

from recsys.models.auto.model import Auto

__all__ = ["Auto"]
