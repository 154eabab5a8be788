"""The symbols of every formula, under the names that the keyword arguments use."""

from sympy import Symbol

m = Symbol("m", positive=True)
lam = Symbol("lambda", positive=True)
delta = Symbol("delta", positive=True)
zeta = Symbol("zeta", positive=True)
t = Symbol("t", positive=True)
R = Symbol("R", positive=True)

M = Symbol("M", positive=True)
epsilon = Symbol("epsilon", nonnegative=True)
kappa = Symbol("kappa", positive=True)
beta = Symbol("beta", positive=True)
c_beta = Symbol("c_beta", positive=True)
s = Symbol("s", positive=True)
c_s = Symbol("c_s", positive=True)
alpha = Symbol("alpha", nonnegative=True)
c_alpha = Symbol("c_alpha", positive=True)
