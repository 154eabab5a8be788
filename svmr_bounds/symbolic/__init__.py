"""Exact input, formulas, their printers and their evaluation."""

from svmr_bounds.symbolic import symbols as symbols
