"""Error, likelihood and coverage with default settings: on the standard splits, on other tables, and for classes."""

import warnings
from itertools import product

import numpy as np
from tables import covered, parser, rmse, splits

import kennfeld as kf

STANDARD = ["yacht", "energy", "concrete", "wine_red", "kin8nm", "power_plant", "naval", "protein"]
OTHERS = ["steel_fatigue", "direct_arylation", "crossed_barrel", "kamyr_digester", "distillation_tower", "debutanizer"]
CLASSES = ["steel_plates_faults", "ai4i_maintenance"]
LEVELS = 0.8, 0.9, 0.95, 0.99


def standard(folder, name, count, n_jobs):
    figures = []
    for split in splits(folder, name, count):
        model, target = kf.fit(split.train, split.target, n_jobs=n_jobs), split.target
        truth, predicted = split.test[target], model.predict(split.test)
        error = predicted[f"{target}_error"].to_numpy()
        scores = (truth - predicted[target]).to_numpy() / error
        nll = np.mean(np.log(2 * np.pi * error**2) + scores**2) / 2
        coverage = [covered(truth, model.predict(split.test, level), target) for level in LEVELS]
        figures.append([rmse(truth, predicted[target]), nll, predicted["known"].mean(), *coverage])
    error, nll, known, *coverage = np.mean(figures, axis=0)
    cover = " ".join(f"{100 * share:.1f}" for share in coverage)
    print(f"{name:12} {len(figures):2} splits  RMSE {error:<9.4g} NLL {nll:6.3f}  known {known:.3f}  cover {cover}")


def tuned_lightgbm(x, y, classes):
    """The best of a small grid by five-fold cross-validation, with the number of trees by early stopping."""
    import lightgbm

    count = len(np.unique(y))
    goal = {"objective": "multiclass", "num_class": count} if classes else {"objective": "l2"}
    trials = []
    for leaves, rows, columns in product((7, 31), (3, 20), (0.6, 1.0)):
        settings = goal | {"num_leaves": leaves, "min_data_in_leaf": rows, "feature_fraction": columns}
        settings |= {"learning_rate": 0.06, "verbose": -1, "num_threads": 1}
        stop = [lightgbm.early_stopping(30, verbose=False)]
        scores = lightgbm.cv(settings, lightgbm.Dataset(x, y), 1500, stratified=classes, callbacks=stop)
        curve = next(iter(scores.values()))
        trials.append((curve[-1], len(curve), settings))
    _, trees, settings = min(trials, key=lambda trial: trial[0])
    return lightgbm.train(settings, lightgbm.Dataset(x, y), trees)


def gaussian_process(x, y):
    """Matern 5/2 with one length for each input, tuned on 400 rows and fitted on all."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    shape = kernels.ConstantKernel() * kernels.Matern(np.full(x.shape[1], 3.0), (0.1, 1e3), nu=2.5)
    some = np.random.default_rng(0).permutation(len(y))[:400]
    tuned = GaussianProcessRegressor(shape + kernels.WhiteKernel(0.1), normalize_y=True).fit(x[some], y[some])
    return GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True).fit(x, y)


def other(folder, name, count, n_jobs):
    errors = []
    for split in splits(folder, name, count):
        x, y, new_x, truth = split.arrays()
        shuffled = split.train.sample(fraction=1, shuffle=True, seed=0)  # The peers do not know the order either.
        ours = kf.fit(shuffled, split.target, n_jobs=n_jobs).predict(split.test)[split.target]
        peers = tuned_lightgbm(x, y, False), gaussian_process(x, y)
        errors.append([rmse(truth, ours), *(rmse(truth, peer.predict(new_x)) for peer in peers)])
    ours, trees, process = np.mean(errors, axis=0)
    ratio = ours / min(trees, process)
    print(f"{name:20} kennfeld {ours:<8.4g} LightGBM {trees:<8.4g} GP {process:<8.4g} ratio to the better {ratio:.3f}")
    return ratio


def classes(folder, name, count, n_jobs):
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    figures = []
    for split in splits(folder, name, count):
        x, y, new_x, truth = split.arrays()
        labels, codes = np.unique(y, return_inverse=True)
        predicted = kf.fit(split.train, split.target, n_jobs=n_jobs).predict(split.test)
        ours = predicted.select(f"{split.target}_p_{label}" for label in labels).to_numpy()
        net = MLPClassifier((64, 64), early_stopping=True, max_iter=500, random_state=0).fit(x, codes)
        answers = ours, tuned_lightgbm(x, codes, True).predict(new_x), net.predict_proba(new_x)
        sets = predicted[f"{split.target}_set"].to_list()
        held = np.mean([label in among for label, among in zip(truth, sets, strict=True)])
        single = np.mean(predicted[split.target].to_numpy() == truth)
        figures.append([*(log_loss(truth, answer, labels=labels) for answer in answers), held, single])
    text = "log loss: kennfeld {:.4f}  LightGBM {:.4f}  MLPClassifier {:.4f}  sets cover {:.3f}  single labels {:.3f}"
    print(f"{name:20}", text.format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("tables", nargs="*", default=STANDARD + OTHERS + CLASSES)
    arguments.add_argument("--splits", type=int, help="default: all standard splits, or 3 random ones")
    arguments.add_argument("--n-jobs", type=int, default=-1)
    given = arguments.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    ratios = []
    for table in given.tables:
        if table in STANDARD:
            standard(given.data, table, given.splits or 20, given.n_jobs)
        elif table in CLASSES:
            classes(given.data, table, given.splits or 3, given.n_jobs)
        else:
            ratios.append(other(given.data, table, given.splits or 3, given.n_jobs))
    if ratios:
        print(f"mean ratio to the better peer {np.mean(ratios):.3f}")
