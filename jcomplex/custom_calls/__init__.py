"""Private: loads the compiled libraries, and turns their kernels into JAX primitives."""
