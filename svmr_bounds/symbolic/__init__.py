"""Exact input, formulas, their printers and their evaluation."""
