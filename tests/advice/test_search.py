import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from kennfeld._expression import parse
from kennfeld._search.followers import find_followers
from kennfeld._search.habits import learn_knob, learn_ties
from kennfeld._search.projection import shortest_step
from kennfeld._search.rounding import Dials
from kennfeld._search.rules import compile_rules
from kennfeld._search.solver import minimise
from kennfeld._search.space import Space

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def box(size, *texts, low=-3.0, high=3.0, **more):
    names = list("abcdefghijklmnopqrstuvwxyz"[:size])
    typical = np.random.default_rng(0).uniform(low, high, (16, size))
    conditions = [parse(text, names) for text in texts]
    rules = compile_rules(
        conditions, names, {}, lambda x: dict(zip(names, x.T, strict=True)), typical, np.ones(size), np.zeros(size)
    )
    return Space(np.full(size, low), np.full(size, high), np.ones(size), rules, **more)


def best(assess, space, seed=0):
    rng = np.random.default_rng(seed)
    found = minimise(assess, space, rng.uniform(space.low, space.high, (192, len(space.low))), rng)
    assert found.allowed[0]
    return found.points[0], found.cost[0]


@quick
@given(st.integers(1, 8), st.integers(1, 12), st.integers(0, 10_000))
def test_the_shortest_step_is_allowed_and_no_allowed_direction_shortens_it(size, limits, seed):
    rng = np.random.default_rng(seed)
    normals, inside = rng.normal(size=(limits, size)), rng.uniform(-1, 1, size)
    normals[-1] = -normals[0] if limits > 1 else normals[0]
    needs = normals @ inside - rng.choice([0, 0.3], limits)
    (step,), _ = shortest_step(normals[None], needs[None], -np.ones((1, size)), np.ones((1, size)))
    assert (normals @ step >= needs - 1e-9).all() and np.abs(step).max() <= 1 + 1e-9
    assert linprog(step, -normals, -needs, bounds=(-1, 1)).fun >= step @ step - 1e-6


@quick
@given(st.floats(0.6, 6.5), st.floats(0.3, 3), st.integers(0, 100))
def test_repair_meets_sums_ratios_and_curved_equalities(total, ratio, seed):
    space = box(5, f"a + b + c == {total}", f"a / b <= {ratio}", "d * e == 2", low=0.1)
    points = space.repair(np.random.default_rng(seed).uniform(0.1, 3, (30, 5)))
    a, b, c, d, e = points[space.violation(points) == 0].T
    assert len(a) >= 10
    assert (
        np.allclose(a + b + c, total, atol=1e-9) and np.allclose(d * e, 2, atol=1e-8) and (a / b <= ratio + 1e-9).all()
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_search_matches_a_dense_grid_on_hills_within_a_ring(seed):
    waves = np.random.default_rng(seed).normal(0, 1.2, (2, 5))

    def assess(x):
        radius = np.hypot(*x.T)
        return np.c_[np.sin(x @ waves + 1).sum(1), radius - 1, 2.5 - radius]

    grid = assess(np.array(list(itertools.product(np.linspace(-3, 3, 301), repeat=2))))
    assert best(assess, box(2))[1] <= grid[(grid[:, 1:] >= 0).all(1), 0].min() + 0.01


def test_the_search_reaches_the_far_end_of_a_thin_ellipsoid_in_twenty_dimensions():
    rng = np.random.default_rng(1)
    axes, slope = np.linalg.qr(rng.normal(size=(20, 20)))[0] * np.geomspace(1, 0.05, 20), rng.normal(size=20)

    def assess(x):
        return np.c_[x @ slope, 3 - 0.5 * np.linalg.norm(np.linalg.solve(axes, x.T), axis=0)]

    found = minimise(assess, box(20, low=-9.0, high=9.0), rng.normal(size=(192, 20)) @ axes.T, rng)
    assert found.allowed[0] and found.cost[0] < -0.98 * 6 * np.linalg.norm(axes.T @ slope)


@pytest.mark.parametrize("seed", range(3))
def test_whole_numbers_under_a_sum_match_trying_them_all(seed):
    ideal = np.random.default_rng(seed).uniform(2, 5, 4)
    space = box(4, "a + b + c + d == 11", "a <= b", low=0.0, high=7.0, choices=dict.fromkeys(range(4), np.arange(8.0)))
    every = np.array([x for x in itertools.product(range(8), repeat=4) if sum(x) == 11 and x[0] <= x[1]])
    assert best(lambda x: ((x - ideal) ** 2).sum(1)[:, None], space)[1] == pytest.approx(
        ((every - ideal) ** 2).sum(1).min()
    )


@pytest.mark.parametrize("seed", range(4))
def test_with_few_changes_the_ones_that_gain_most_are_made(seed):
    rng = np.random.default_rng(seed)
    ideal, weights = rng.uniform(-2, 2, 12), rng.lognormal(-1, 1, 12)
    point, cost = best(lambda x: ((x - ideal) ** 2 @ weights)[:, None], box(12, anchor=np.zeros(12), max_changes=3))
    assert (point != 0).sum() == 3 and cost == pytest.approx(np.sort(weights * ideal**2)[:-3].sum(), abs=0.02)


def test_a_point_that_scores_no_number_never_wins():
    point, _ = best(lambda x: np.where(x > 1, np.nan, np.where(x < -2, -np.inf, -x)), box(1))
    assert 0.95 < point[0] <= 1


@quick
@given(st.integers(0, 1000), st.sampled_from([0.01, 0.1, 0.25]))
def test_some_rounding_keeps_a_sum_exactly(seed, step):
    rng, space = np.random.default_rng(seed), box(4, "a + b + c + d == 5", low=0.0)
    point = space.repair(rng.uniform(0, 3, (1, 4)))[0]
    options = Dials(np.full(4, step), np.ones(4, bool)).roundings(point, space, rng)
    options = options[space.violation(options) == 0]
    assert np.allclose(options / step, np.round(options / step)) and np.allclose(options.sum(1), 5, atol=1e-12)
    assert np.abs(options - point).max(1).min() < 2 * step


def ties_of(points):
    return learn_ties(points, [learn_knob(column, False) for column in points.T], np.ones(points.shape[1], bool))


def test_sums_conversions_and_ratios_are_found_through_rounding():
    rng = np.random.default_rng(0)
    shares, celsius = np.round(100 * rng.dirichlet([4, 3, 2], 200), 1), rng.normal(60, 5, 200)
    water, cement = rng.uniform(150, 220, 200), rng.uniform(200, 500, 200)
    total, fahrenheit, ratio = ties_of(np.c_[shares, celsius, 1.8 * celsius + 32, water, cement, water / cement])
    assert total.weights.tolist() == [1, 1, 1, 0, 0, 0, 0, 0] and total.low == total.high == 100
    assert fahrenheit.weights[3:5].tolist() == [-1.8, 1] and fahrenheit.low == fahrenheit.high == 32
    assert ratio.logarithmic and ratio.weights[5:].tolist() == [-1, 1, 1]


def test_close_correlation_and_a_lack_of_rows_are_not_taken_for_rules():
    rng = np.random.default_rng(0)
    lead = rng.normal(size=300)
    assert not ties_of(np.c_[lead, lead + rng.normal(0, 0.03, 300)])
    assert not ties_of(rng.normal(size=(12, 20)))


def test_steps_positions_and_doses_are_read_from_the_history():
    rng = np.random.default_rng(0)
    assert learn_knob(5.0 * rng.integers(20, 60, 200), False).recorded == 5
    assert learn_knob(rng.normal(size=200).round(2), False).recorded == 0.01
    assert learn_knob(rng.choice([0.057, 0.1, 0.153], 200), False).positions.tolist() == [0.057, 0.1, 0.153]
    present = rng.random(200) < 0.6
    assert 20 <= learn_knob(present * rng.uniform(20, 80, 200), False).dose < 22
    assert learn_knob(np.maximum(rng.normal(size=200), 0), False).dose == 0


def test_a_knob_that_follows_a_curve_of_another_column_is_a_follower():
    rng = np.random.default_rng(0)
    load, free, loose = rng.uniform(-2, 2, (3, 600))
    points = np.c_[load, free, load**2 + rng.normal(0, 0.03, 600), free + 0.5 * loose]
    assert find_followers(points, np.ones(4, bool), np.ones(4, bool)) == {2: (0,)}
