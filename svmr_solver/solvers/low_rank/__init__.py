"""Kernel matrices of low numerical rank r: a step costs O(mr²)."""
