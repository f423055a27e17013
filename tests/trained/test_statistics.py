import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import underprint as up
from underprint.keys.signatures import FORMS, Signature, keyed_normals
from underprint.stats.gaussian_vector import log_angle_tail, log_fisher, log_length_tail
from underprint.stats.normality import Normality, identity_covariance_p, normality_p, zero_mean_p

DIMENSIONS = (3, 8, 31, 32, 33, 63, 64, 255, 256)
LOG_1E_300 = -300 * math.log(10)


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(60):
        yield


def exact_two_sided(cosine, dimensions):
    return mpmath.betainc(mpmath.mpf(dimensions - 1) / 2, 0.5, 0, 1 - mpmath.mpf(cosine) ** 2, regularized=True)


def same_logarithm(value, exact):
    return value == pytest.approx(float(mpmath.log(exact)), rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("dimensions", DIMENSIONS)
def test_length_tail_matches_mpmath_to_beyond_1e_300(dimensions):
    for squared in [0.0, *np.geomspace(0.01, 1e6, 60), *np.linspace(1300, 2200, 30)]:
        exact = mpmath.gammainc(mpmath.mpf(dimensions) / 2, mpmath.mpf(squared) / 2, regularized=True)
        assert same_logarithm(log_length_tail(squared, dimensions), exact)
    assert log_length_tail(2200, dimensions) < LOG_1E_300


@pytest.mark.parametrize("dimensions", DIMENSIONS)
def test_angle_tail_matches_mpmath(dimensions):
    for cosine in [0.0, 1e-3, 0.1, *(1 - np.geomspace(0.7, 1e-15, 60))]:
        both = exact_two_sided(cosine, dimensions)
        assert same_logarithm(log_angle_tail(cosine, dimensions), both / 2)
        assert same_logarithm(log_angle_tail(-cosine, dimensions), 1 - both / 2)
        assert same_logarithm(log_angle_tail(-cosine, dimensions, two_sided=True), both)
    # A float's cosine cannot come near enough to 1 for such a p-value in fewer than 42 dimensions.
    assert (log_angle_tail(1 - 1e-15, dimensions) < LOG_1E_300) == (dimensions > 42)


@pytest.mark.parametrize("logarithms", [(0, 0), (-0.1, -3), (-7, -6.5), (-400, -300), (-5000, -1)])
def test_fisher_matches_mpmath(logarithms):
    assert same_logarithm(log_fisher(*logarithms), mpmath.gammainc(2, -sum(logarithms), regularized=True))


def test_values_that_the_paper_gets_wrong():
    assert math.exp(log_angle_tail(0.5, 32)) == pytest.approx(0.0015236545)
    assert math.exp(log_angle_tail(0.99, 32)) == pytest.approx(3.0764e-28, rel=1e-4, abs=0)
    assert math.exp(log_length_tail(63, 32)) == pytest.approx(0.000869, rel=1e-3)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.floats(-1, 1), st.floats(-1, 1), st.integers(3, 64))
def test_a_nearer_direction_is_never_less_surprising(first, second, dimensions):
    far, near = (log_angle_tail(cosine, dimensions) for cosine in sorted([first, second]))
    assert -math.inf < near <= far + 1e-12 and far <= 0


@pytest.mark.parametrize("two_sided", [False, True])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("likeness", [1.0, 0.7, 0.0])
def test_the_verdict_is_valid_even_on_the_picture_a_signature_was_fitted_to(form, two_sided, likeness):
    original, other = np.eye(8)[:2]
    suspect = likeness * original + math.sqrt(1 - likeness**2) * other
    draws = np.random.default_rng(0).normal(size=(3000, 8))
    log_p = np.array([Signature.fitted(draw, original, form, two_sided=two_sided).log_p(suspect) for draw in draws])
    for alpha in 0.05, 0.6:
        assert np.sum(log_p <= math.log(alpha)) <= stats.binom.isf(1e-3, len(draws), alpha)
    if likeness == 0 and form != "aligned":  # the bound is then exact, so a test that never passes would show
        assert np.mean(log_p <= math.log(0.05)) == pytest.approx(0.05, abs=0.015)


def test_the_papers_one_sided_test_of_an_aligned_signature_errs_twice_as_often():
    output, draws = np.ones(32), np.random.default_rng(1).normal(size=(3000, 32))
    tests = [Signature.fitted(draw, output, "aligned").paper_tests(output) for draw in draws]
    assert np.mean([10**each.log10_angle <= 0.05 for each in tests]) == pytest.approx(0.1, abs=0.02)


def test_an_output_of_zero_is_no_evidence():
    signature = Signature.own(up.Key(bytes(32)), 32)
    assert signature.log_p(np.zeros(32)) == 0 == signature.paper_tests(np.zeros(32)).log10_combined


def test_keyed_normals_are_standard_normal():
    assert stats.kstest(keyed_normals(up.Key(bytes(32)), "test", 50_000), "norm").pvalue > 0.01


def test_normal_samples_pass_each_test_at_its_level():
    tests = Normality.of(np.random.default_rng(2).normal(size=(20_000, 32)))
    assert tests.normal == 1 and tests.standard_normal >= 0.85
    assert tests.zero_mean == pytest.approx(0.95, abs=0.04)
    assert tests.identity_covariance == pytest.approx(0.94, abs=0.05)
    assert tests.identity_covariance_as_printed == pytest.approx(0.3, abs=0.1)


def test_each_test_rejects_its_own_fault():
    draw = np.random.default_rng(3)
    normal = draw.normal(size=(1000, 32))
    assert normality_p(draw.laplace(size=(5000, 4))).max() < 0.01
    assert normality_p(2 * normal, standard=True).max() < 0.01 < normality_p(2 * normal).min()
    assert zero_mean_p(normal[:100] + 0.3) < 1e-6
    assert identity_covariance_p(normal[:100] + 0.5 * normal[:100, :1]) < 1e-6
