"""The measures of a 2x2 table, for many tables at once. An undefined value is NaN or infinite."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, gammaln

Floats = NDArray[np.float64]

_Z = 1.959963984540054  # 95 %, two-sided


class Interval(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def compute_expected(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    return (a + b) * (a + c) / (a + b + c + d)


@np.errstate(divide="ignore", invalid="ignore")
def compute_prr(a: Floats, b: Floats, c: Floats, d: Floats) -> Interval:
    return _compute_log_normal_interval(
        a / (a + b) / (c / (c + d)), 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)
    )


@np.errstate(divide="ignore", invalid="ignore")
def compute_ror(a: Floats, b: Floats, c: Floats, d: Floats) -> Interval:
    return _compute_log_normal_interval(a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d)


def compute_ic(a: Floats, b: Floats, c: Floats, d: Floats) -> Interval:
    rate = compute_expected(a, b, c, d) + 0.5
    # Quantiles are slow to compute, and counts repeat.
    shapes, inverse = np.unique(a + 0.5, return_inverse=True)
    low, high = (gammaincinv(shapes, quantile)[inverse] for quantile in (0.025, 0.975))
    return Interval(np.log2((a + 0.5) / rate), np.log2(low / rate), np.log2(high / rate))


@np.errstate(divide="ignore", invalid="ignore")
def compute_chi_squared(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return the chi-squared statistic with Yates's correction."""
    n = a + b + c + d
    excess: Floats = np.maximum(0, np.abs(a * d - b * c) - n / 2)
    return n * excess**2 / ((a + b) * (c + d) * (a + c) * (b + d))


def compute_exact_p(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return Fisher's one-sided p-value: the probability of `a` or more, given the margins.

    scipy.stats implements it, but takes a second to import.
    """
    p = np.ones_like(a)
    above = a * d > b * c
    p[above] = _sum_upper_tail(a[above], b[above], c[above], d[above])
    # At or below the mean, the lower tail has fewer significant terms.
    below = ~above & (a > 0) & (d > 0)
    p[below] -= _sum_upper_tail(b[below] + 1, a[below] - 1, d[below] - 1, c[below] + 1)
    return np.clip(p, 0, 1)


def compute_q_values(p: Floats, test_count: int) -> Floats:
    """Apply Benjamini-Hochberg over `test_count` tests. Those omitted from `p` have p = 1."""
    order = np.argsort(p)
    scaled = p[order] * test_count / np.arange(1, len(p) + 1)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q, 1)


def _compute_log_normal_interval(value: Floats, variance: Floats) -> Interval:
    error_factor = np.exp(_Z * np.sqrt(np.where(np.isfinite(variance), variance, np.nan)))
    return Interval(value, value / error_factor, value * error_factor)


def _sum_upper_tail(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Sum hypergeometric terms from `a` upwards, until they are negligible."""
    margins = gammaln(np.stack([a + b, c + d, a + c, b + d]) + 1).sum(axis=0)
    cells = gammaln(np.stack([a, b, c, d, a + b + c + d]) + 1).sum(axis=0)
    total: Floats = np.exp(margins - cells)
    term, rows = total.copy(), np.arange(len(a))
    while len(rows):
        term = term * b * c / ((a + 1) * (d + 1))
        total[rows] += term
        pending = term > total[rows] * 1e-12
        rows, term, a, b, c, d = (
            rows[pending],
            term[pending],
            a[pending] + 1,
            b[pending] - 1,
            c[pending] - 1,
            d[pending] + 1,
        )
    return total
