"""The best schedule for the parameters of a sum of error terms, as an exact linear programme."""
