"""A bound from the spectrum of the kernel and the shape of the noise."""
