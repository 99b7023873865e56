"""Runs a Tenon model or plan inside Ray Data's map_batches, with one host for each actor."""

from ._errors import TenonError
from ._predictor import Predictor

__all__ = ["Predictor", "TenonError"]
