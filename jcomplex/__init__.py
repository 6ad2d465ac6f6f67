"""Fast, accurate and differentiable complex math for JAX."""

from jcomplex._arithmetic import abs, abs2, divide, reciprocal, sign
from jcomplex._exponential import exp, expm1, exprel
from jcomplex._inverse import arccos, arccosh, arcsin, arcsinh, arctan, arctanh
from jcomplex._logarithm import angle, log, log1p, log2, log10, sqrt
from jcomplex._power import power
from jcomplex._trigonometric import cos, cosh, sin, sinh, tan, tanh
from jcomplex.custom_calls._libraries import kernels

# The array API's names, and NumPy's synonyms.
acos, acosh, asin, asinh, atan, atanh = arccos, arccosh, arcsin, arcsinh, arctan, arctanh
absolute, pow = abs, power
