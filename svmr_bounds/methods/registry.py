"""Every method, in the order in which tables show them."""

from typing import Any

from svmr_bounds.methods.chaining.method import Chaining
from svmr_bounds.methods.convex import Convex
from svmr_bounds.methods.protocol import Method

_ALL: list[Method[Any]] = [
    Convex(),
    Chaining(),
]

METHODS = {method.name: method for method in _ALL}
