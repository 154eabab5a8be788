"""One interior-point method, for any kernel matrix that can solve with K + diagonal."""
