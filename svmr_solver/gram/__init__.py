"""Blocks of a kernel matrix and products with it, at the speed of the processor."""
