"""The best method, the best λ and the sample size."""
