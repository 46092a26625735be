"""Two optimisers: Adam for noisy gradients and L-BFGS for exact ones."""
