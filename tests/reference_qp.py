"""Independent answers for the solvers' tests."""

import clarabel
import numpy as np
from scipy import sparse


def clarabel_fit(K, y, box, epsilon, fit_intercept):
    """Minimise ½‖w‖² + Σ boxᵢ ξᵢ in the primal; return the optimum and the fitted values."""
    m = len(y)
    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-15 * values.max()
    features = vectors[:, kept] * np.sqrt(values[kept])
    design = np.column_stack([features, np.ones((m, int(fit_intercept)))])
    n, slack = design.shape[1], -np.eye(m)
    curvature = sparse.diags(np.r_[np.ones(kept.sum()), np.zeros(int(fit_intercept) + m)], format="csc")
    rows = sparse.csc_matrix(np.block([[design, slack], [-design, slack], [0 * design, slack]]))
    limits = np.r_[epsilon + y, epsilon - y, np.zeros(m)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    cones = [clarabel.NonnegativeConeT(3 * m)]
    found = clarabel.DefaultSolver(curvature, np.r_[np.zeros(n), box], rows, limits, cones, settings).solve()
    assert "Solved" in str(found.status)
    return found.obj_val, design @ np.array(found.x[:n])


def true_gap(K, y, box, epsilon, coef, intercept):
    """Return (primal − dual) / primal in extended precision, after checking that `coef` is in the box."""
    assert np.all(np.abs(coef) <= box * (1 + 1e-12))
    coef = coef.astype(np.longdouble)
    fitted = K.astype(np.longdouble) @ coef
    primal = coef @ fitted / 2 + np.sum(box * np.maximum(np.abs(y - fitted - intercept) - epsilon, 0))
    dual = coef @ (y - intercept) - epsilon * np.abs(coef).sum() - coef @ fitted / 2
    return float((primal - dual) / primal)
