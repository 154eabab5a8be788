"""Every method, in the order in which tables show them."""

from typing import Any

from svmr_bounds.methods.chaining.method import Chaining
from svmr_bounds.methods.convex import Convex
from svmr_bounds.methods.corollary import Corollary
from svmr_bounds.methods.iterated import Iterated
from svmr_bounds.methods.protocol import Method
from svmr_bounds.methods.spectral.method import Spectral
from svmr_bounds.methods.theorem import Theorem

_ALL: list[Method[Any]] = [
    Corollary(),
    Theorem(),
    Iterated(),
    Convex(),
    Chaining(),
    Spectral(),
]

METHODS = {method.name: method for method in _ALL}
