"""What the spectral bound knows of a problem: the kernel's eigenvalues, the target and the noise."""

from __future__ import annotations

from dataclasses import dataclass

import sympy


@dataclass(frozen=True)
class Eigenvalues:
    """Eigenvalues (frequency·(k − offset))^(−decay) for k = 1, 2, …, with 0 ≤ offset < 1 < decay.

    If `periodic`, each comes twice, for a cosine and a sine, after the eigenvalue 1 of the constants.
    """

    frequency: sympy.Expr
    offset: sympy.Expr
    decay: sympy.Expr
    periodic: bool

    def __getitem__(self, index: int) -> sympy.Expr:
        """Return an eigenvalue exactly, counting from 0."""
        k = (index + 1) // 2 if self.periodic else index + 1
        return (self.frequency * (k - self.offset)) ** -self.decay if k else sympy.S.One


@dataclass(frozen=True)
class Spectrum:
    """A kernel's eigenvalues under the law of x."""

    eigenvalues: Eigenvalues
