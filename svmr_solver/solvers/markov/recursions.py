"""Sweeps along a chain of states sᵢ = Aᵢ sᵢ₋₁ + noise of covariance Qᵢ, where f(xᵢ) is sᵢ[0].

Aᵢ is upper triangular with constant diagonals, and is stored as its first row. No sweep divides by a
distance, so tied points need no care. The length of the tuple `order` is the state's dimension: as part
of a type it is known at compile time, and the small loops unroll.
"""

from typing import Any

from numba import types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic
from numba.np.numpy_support import carray

from svmr_solver.inputs import Array
from svmr_solver.machine import compiled

Order = tuple[int, ...]


def _stack_zeros(typing: Any) -> Any:
    """Return nine zeros on the stack. Unlike an array's they end up in registers, which doubles the speed."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = alloca_once(builder, context.get_value_type(types.UniTuple(types.float64, 9)), zfill=True)
        return builder.bitcast(block, context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(), build


_zeros: Any = intrinsic(_stack_zeros)


@compiled
def multiply(order: Order, A: Array, Q: Array, coef: Array, adjoint: Array, out: Array) -> None:
    """Set out = K coef: gather the coefficients from the right, then spread them from the left."""
    p, s = len(order), _zeros()
    for i in range(len(coef) - 1, -1, -1):
        s[0] += coef[i]
        for j in range(p - 1, -1, -1):
            adjoint[i, j] = s[j]
            total = 0.0
            for k in range(j + 1):
                total += A[i, j - k] * s[k]
            s[j] = total
    for j in range(p):
        s[j] = 0.0
    for i in range(len(coef)):
        for j in range(p):
            total = 0.0
            for k in range(p):
                total += Q[i, j, k] * adjoint[i, k]
            for k in range(j, p):
                total += A[i, k - j] * s[k]
            s[j] = total
        out[i] = s[0]


@compiled
def factor(order: Order, A: Array, Q: Array, weights: Array, precision: Array, gain: Array) -> None:
    """Run Kalman's filter with noise variances 1/weights, which factors K + diag(1/weights) as LDLᵀ."""
    p, P = len(order), carray(_zeros(), (3, 3))
    for i in range(len(weights)):
        for j in range(p):  # P ← A P
            for k in range(p):
                total = 0.0
                for n in range(j, p):
                    total += A[i, n - j] * P[n, k]
                P[j, k] = total
        for j in range(p):  # P ← P Aᵀ + Q, upper triangle
            for k in range(j, p):
                total = Q[i, j, k]
                for n in range(k, p):
                    total += P[j, n] * A[i, n - k]
                P[j, k] = total
        kept = 1 / (1 + weights[i] * P[0, 0])
        precision[i] = weights[i] * kept
        for j in range(p - 1, -1, -1):
            gain[i, j] = P[0, j] * precision[i]
            for k in range(j, p):
                # The first row is a product, not a difference: it stays accurate when the noise is tiny.
                P[j, k] = P[k, j] = P[j, k] - gain[i, j] * P[0, k] if j else P[0, k] * kept


@compiled
def solve(order: Order, A: Array, precision: Array, gain: Array, v: Array, out: Array) -> None:
    """Set out = (LDLᵀ)⁻¹ v."""
    p, s = len(order), _zeros()
    for i in range(len(v)):
        for j in range(p):
            total = 0.0
            for k in range(j, p):
                total += A[i, k - j] * s[k]
            s[j] = total
        innovation = v[i] - s[0]
        out[i] = precision[i] * innovation
        for j in range(p):
            s[j] += gain[i, j] * innovation
    for j in range(p):
        s[j] = 0.0
    for i in range(len(v) - 1, -1, -1):
        value = out[i]
        for j in range(p):
            value -= gain[i, j] * s[j]
        out[i] = value
        s[0] += value
        for j in range(p - 1, -1, -1):
            total = 0.0
            for k in range(j + 1):
                total += A[i, j - k] * s[k]
            s[j] = total
