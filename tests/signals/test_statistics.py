import numpy as np
import pytest
from pytest import approx
from scipy import stats

from adrwatch.signals import statistics


def make_cells(*table):
    return [np.array([float(cell)]) for cell in table]


@pytest.mark.parametrize(
    ("measure", "table", "published", "tolerance"),
    [
        (statistics.compute_prr, (10, 90, 40, 9860), (24.75, 12.74, 48.10), 0.011),  # DiAna
        (statistics.compute_ic, (10, 90, 40, 9860), (3.39, 2.36), 0.011),
        (statistics.compute_prr, (3, 97, 47, 19853), (12.70, 4.02, 40.14), 0.011),
        (statistics.compute_ic, (3, 97, 47, 19853), (2.22,), 0.011),
        (statistics.compute_ror, (10, 20, 200, 10000), (25, 11.6, 54.1), 0.05),  # pvda
        (statistics.compute_prr, (10, 990, 200, 9800), (0.5, 0.266, 0.940), 0.001),
    ],
)
def test_published_values(measure, table, published, tolerance):
    actual = [float(each[0]) for each in measure(*make_cells(*table))]
    assert actual[: len(published)] == approx(published, abs=tolerance)


def test_the_exact_test_agrees_with_scipy_in_both_tails():
    rng = np.random.default_rng(1)
    a, b, c, d = np.floor(10 ** rng.uniform(-0.5, [[3], [4], [4], [6]], (4, 2_000)))
    a += 1
    expected = stats.hypergeom.sf(a - 1, a + b + c + d, a + b, a + c)
    assert statistics.compute_exact_p(a, b, c, d) == approx(expected, rel=1e-6, abs=1e-200)


def test_chi_squared_agrees_with_scipy():
    expected = stats.chi2_contingency([[10, 90], [40, 9860]]).statistic
    assert statistics.compute_chi_squared(*make_cells(10, 90, 40, 9860))[0] == approx(expected)


def test_q_values_include_unreported_pairs():
    p = np.random.default_rng(2).uniform(size=50) ** 4
    expected = stats.false_discovery_control([*p, *[1] * 150])[:50]
    assert statistics.compute_q_values(p, 200) == approx(expected)
