"""What a user would otherwise do: hand a formula to another compiler, or call SciPy's solvers."""

import jax
import numba
import numpy as np
import symengine
import sympy as sp
from scipy.optimize import elementwise, minimize

jax.config.update("jax_enable_x64", True)

# Each compiler returns `stage(columns)`, which puts the inputs in its own form and returns the call to time.


def with_numpy(symbols, formula):
    function = sp.lambdify(symbols, formula, "numpy", cse=True)
    return lambda columns: lambda: function(*columns)


def with_numba(symbols, formula):
    point = numba.njit(sp.lambdify(symbols, tuple(formula), "math", cse=True), error_model="numpy")
    names = ", ".join(map(str, symbols))
    source = f"""
def loop({names}):
    out = np.empty((2, len(n)))
    for i in range(len(n)):
        out[0, i], out[1, i] = point({", ".join(f"{symbol}[i]" for symbol in symbols)})
    return out
"""
    scope = {"np": np, "point": point}
    exec(source, scope)
    loop = numba.njit(scope["loop"], error_model="numpy")

    def stage(columns):
        function = loop if np.ndim(columns[0]) else point
        return lambda: function(*columns)

    return stage


def with_jax(symbols, formula):
    # SymPy prints Min and Max for JAX as reductions over a stacked array; a person would write where().
    function = jax.jit(
        sp.lambdify(symbols, [part.rewrite(sp.Piecewise) for part in formula], "jax", cse=True)
    )

    def stage(columns):
        on_device = [jax.device_put(column) for column in columns]
        return lambda: jax.block_until_ready(function(*on_device))

    return stage


def with_symengine(symbols, formula):
    function = symengine.Lambdify(symbols, formula, backend="llvm", cse=True)

    def stage(columns):
        rows = np.column_stack(columns)
        return lambda: function(rows).T

    return stage


COMPILERS = {"NumPy": with_numpy, "numba": with_numba, "JAX": with_jax, "SymEngine": with_symengine}


def memory_alone(columns):
    """No peer, but the bound that memory sets: the same loads and stores, and next to no arithmetic."""
    symbols = sp.symbols("n x y z")[: len(columns)]
    return with_numba(symbols, [symbols[0], sum(symbols)])(columns)


def one_root(n, s, m):
    """log_lr of the truncated exponential, η <= -1 against η >= 0."""

    def likelihood(t):
        return t * s / m - np.log(np.expm1(t) / t)

    share = s / m
    bracket = (-1 / share - 1, 1 / (1 - share) + 1)
    t = elementwise.find_root(lambda t, share: -1 / np.expm1(-t) - 1 / t - share, bracket, args=(share,)).x
    return n * np.where(t > -m, likelihood(t) - likelihood(-m), 0), n * np.where(t < 0, likelihood(t), 0)


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def two_roots(n, s1, s2, m1, m2):
    """log_lr of the doubly truncated normal at one point, η1 <= -1/2 against η1 >= 1/2."""
    half = (m1 + m2) / 2
    x = (m2 - m1) / 2 + half * _NODES
    powers, means = np.array([x, x * x]), np.array([s1, s2])

    def loss(eta):
        exponent = eta @ powers
        weights = _WEIGHTS * np.exp(exponent - exponent.max())
        total = weights.sum()
        return exponent.max() + np.log(total) - eta @ means, powers @ weights / total - means

    def least(start, bounds=None):
        options = {"ftol": 1e-13, "gtol": 1e-9}
        return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)

    free = least([0.0, 0.0])
    return tuple(
        0.0 if inside else n * (least([edge, free.x[1]], [(edge, edge), (None, None)]).fun - free.fun)
        for edge, inside in ((-0.5, free.x[0] <= -0.5), (0.5, free.x[0] >= 0.5))
    )
