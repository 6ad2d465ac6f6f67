"""Adjoints, norms and Hermitian checks of matrices."""

from jcomplex.linalg._adjoint import adjoint, matmul
from jcomplex.linalg._checks import (
    check_hermitian,
    hermitian_error,
    is_hermitian,
    project_hermitian,
)
from jcomplex.linalg._norm import norm

__all__ = [
    "adjoint",
    "check_hermitian",
    "hermitian_error",
    "is_hermitian",
    "matmul",
    "norm",
    "project_hermitian",
]
