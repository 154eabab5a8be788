"""Compiled kernel values, a pack of points against two centres at a time, never leaving the registers.

Points come as panels of shape (packs, d, lanes). A kernel comes as a family and an array of constants.
"""

import math
from typing import Any

from numpy.typing import NDArray

from svmr_solver import simd
from svmr_solver.machine import compiled

Floats = NDArray[Any]

GAUSSIAN, MATERN, POLYNOMIAL, PERIODIC = range(4)
LOG2_E = math.log2(math.e)


@compiled
def evaluate(
    family: int, constants: Floats, panels: Floats, centres: Floats, coef: Floats, out: Floats
) -> None:
    """Write K(centres, points) to `out`; or, if `coef` is not empty, its one row coef @ K."""
    packs, d, lanes = panels.shape
    count, stride = len(centres), out.shape[1]
    zero = simd.filled(panels, 0, 0.0)
    for p in range(packs):
        total = zero
        for j in range(0, count, 2):
            k = min(j + 1, count - 1)
            first = second = zero
            if family == POLYNOMIAL:
                for c in range(d):
                    x = simd.load(panels, (p * d + c) * lanes)
                    first, second = first + x * centres[j, c], second + x * centres[k, c]
            elif family == PERIODIC:
                x = simd.load(panels, p * lanes)
                first, second = x - centres[j, 0], x - centres[k, 0]
            else:
                # Differences, not inner products: nothing cancels, even between near neighbours.
                for c in range(d):
                    x = simd.load(panels, (p * d + c) * lanes)
                    u, v = x - centres[j, c], x - centres[k, c]
                    first, second = first + u * u, second + v * v
            for row in range(j, k + 1):
                if family == GAUSSIAN:  # constants: −γ log₂e
                    value = simd.exp2(first * constants[0])
                elif family == MATERN:  # the rate, and the factors of r and r²
                    r = simd.minimum(simd.sqrt(first) * constants[0], 1e3)
                    value = (1.0 + r * (constants[1] + r * constants[2])) * simd.exp2(r * -LOG2_E)
                elif family == POLYNOMIAL:  # γ, coef0, the degree
                    base, value = first * constants[0] + constants[1], zero + 1.0
                    for _ in range(int(constants[2])):
                        value = value * base
                else:  # the fields of clausen.Series, the polynomial last and from its highest degree
                    t, value = simd.absolute(first - simd.rint(first)), zero
                    for c in range(3, len(constants)):
                        value = value * (t * t) + constants[c]
                    singular = t - 1.0
                    if constants[2] != 1:
                        exponent = simd.minimum(simd.log2(t) * constants[2], 120.0)
                        singular = simd.if_greater(t, 0.0, simd.exp2m1(exponent), -1.0)
                    for _ in range(0, int(constants[1]), 2):
                        singular = singular * (t * t)
                    value = value + singular * constants[0] + 1.0
                if len(coef):
                    total = total + value * coef[row]
                else:
                    simd.store(out, row * stride + p * lanes, value)
                first = second
        if len(coef):
            simd.store(out, p * lanes, total)


@compiled
def tabulate(family: int, constants: Floats, panels: Floats, centres: Floats, out: Floats) -> None:
    """Write K(centres, points) to `out`, a few rows at a time so that their pages stay mapped."""
    for j in range(0, len(centres), 32):
        evaluate(family, constants, panels, centres[j : j + 32], constants[:0], out[j : j + 32])
