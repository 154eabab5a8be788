"""Kernels on the line that are the covariance of a Markov state: products and solves cost O(m)."""
