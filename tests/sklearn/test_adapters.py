import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import kennfeld as kf
from kennfeld.sklearn import FamiliarityDetector, TrustClassifier, TrustRegressor


@parametrize_with_checks([FamiliarityDetector(), TrustClassifier(), TrustRegressor()])
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


def plant(rows, seed):
    """The noise has sd 0.1 where x is negative and 0.5 elsewhere. One input has the name of a default target."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 2)), columns=["x", "y"])
    return table, np.sin(table.x) + table.y + random.normal(0, np.where(table.x < 0, 0.1, 0.5))


@pytest.fixture(scope="module")
def regressor():
    return TrustRegressor().fit(*plant(500, 0))


def test_errors_follow_the_noise_and_intervals_cover(regressor):
    table, truth = plant(3000, 1)
    _, error = regressor.predict(table, return_std=True)
    assert error[table.x < -0.5].mean() == pytest.approx(0.1, rel=0.4)
    assert error[table.x > 0.5].mean() == pytest.approx(0.5, rel=0.25)
    low, high = regressor.predict_interval(table, confidence=0.8)
    assert 0.74 < np.mean((low <= truth) & (truth <= high)) < 0.87


def test_many_rows_get_the_answers_of_few(regressor):
    table, _ = plant(5000, 1)
    for method in (regressor.predict_interval, regressor.familiarity):
        np.testing.assert_allclose(np.array(method(table))[..., -9:], method(table[-9:]), atol=1e-5)


def test_a_confidence_that_the_rows_cannot_earn_is_refused(regressor):
    with pytest.raises(kf.InputError, match="needs at least"):
        regressor.predict_interval(plant(1, 1)[0], confidence=0.9999)


@pytest.mark.parametrize("method", ["predict", "predict_interval", "familiarity"])
def test_column_names_are_checked(regressor, method):
    with pytest.raises(ValueError, match="feature names"):
        getattr(regressor, method)(plant(3, 1)[0][["y", "x"]])


def test_the_model_inside_can_be_saved_and_used_by_name(regressor, tmp_path):
    table, _ = plant(5, 1)
    regressor.model_.save(tmp_path / "model.kf")
    answers = kf.load(tmp_path / "model.kf").predict(table[["y", "x"]])
    np.testing.assert_allclose(answers["y_"], regressor.predict(table))
    np.testing.assert_allclose(answers["familiarity"], regressor.familiarity(table))


def test_groups_keep_near_copies_from_looking_like_skill():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    x, y = random.normal(size=(30, 3))[groups] + 0.05 * random.normal(size=(150, 3)), random.normal(size=30)[groups]
    fitted = TrustRegressor().fit(x, y, groups=[f"batch {group}" for group in groups])
    assert fitted.model_.trust.units == 30
    assert fitted.predict(random.normal(size=(50, 3)), return_std=True)[1].mean() > 0.6


def test_a_constant_target_is_predicted():
    table, _ = plant(20, 0)
    np.testing.assert_allclose(TrustRegressor().fit(table, np.full(20, 7.0)).predict(table), 7, atol=0.01)


def test_label_sets_cover_in_a_searched_pipeline():
    def graded(rows, seed):
        table, outcome = plant(rows, seed)
        return table, np.array(["poor", "fair", "good"])[np.digitize(outcome, [-0.5, 0.5])]

    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), TrustClassifier())
    search = GridSearchCV(pipeline, {"polynomialfeatures__degree": [1, 2]}, cv=2, error_score="raise")
    best = search.fit(*graded(300, 0)).best_estimator_
    table, truth = graded(2000, 1)
    sets = best[-1].predict_set(best[:-1].transform(table), confidence=0.95)
    assert search.score(table, truth) > 0.8
    assert sets[truth[:, None] == best.classes_].mean() > 0.91
    assert sets.sum(axis=1).mean() < 1.6


def test_the_detector_keeps_its_false_alarms_and_its_score_falls_far_away():
    detector = FamiliarityDetector(false_alarms=0.1).fit(plant(500, 0)[0].to_numpy())
    assert 0.05 < np.mean(detector.predict(plant(3000, 1)[0].to_numpy()) == -1) < 0.15
    ray = np.outer([4, 10, 1e2, 1e4, 1e6], [1, 0.5])
    assert (np.diff(detector.score_samples(ray)) < 0).all()
    assert (detector.predict(ray) == -1).all()


def test_the_inner_model_keeps_the_type_of_the_labels():
    x = np.linspace(0, 1, 30)[:, None]
    model = TrustClassifier().fit(x, np.where(x[:, 0] > 0.5, 20, 3)).model_
    assert model.predict({"x0": [0.1, 0.9]})["y"].to_list() == [3, 20]


def test_one_group_is_refused_by_name():
    with pytest.raises(ValueError, match="only one label"):
        TrustRegressor().fit(np.arange(20)[:, None], np.arange(20), groups=[None] * 20)
