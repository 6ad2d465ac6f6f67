"""The twins of cpp/math in plain JAX, in the working precision. The derivations are there.

They rely on XLA for arithmetic, square roots, sines and cosines only: its logarithms and
exponentials vary in accuracy with the platform and the version. XLA may fuse a product into a
sum and merge constants, so nothing here is an error-free transformation.
"""
