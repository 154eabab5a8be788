"""Every method, in the order in which tables show them."""

from typing import Any

from svmr_bounds.methods.chaining.method import Chaining
from svmr_bounds.methods.convex import Convex
from svmr_bounds.methods.protocol import Method
from svmr_bounds.methods.spectral.method import Spectral

_ALL: list[Method[Any]] = [
    Convex(),
    Chaining(),
    Spectral(),
]

METHODS = {method.name: method for method in _ALL}
