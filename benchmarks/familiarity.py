"""Does familiarity tell strange rows from ordinary ones? On the Tennessee Eastman faults, and on made-up shapes."""

import time

import numpy as np
import polars as pl
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from tables import parser, read

import kennfeld as kf
from kennfeld.sklearn import FamiliarityDetector

FAULT_STARTS = 160


def kennfeld(x, y):
    detector = FamiliarityDetector().fit(x)
    return lambda rows: -detector.score_samples(rows)


def paper(x, y):
    from kennfeld._trust import train_trust

    return train_trust(x, [0] * x.shape[1], familiarity="paper").novelty


def hotelling(x, y):
    return EmpiricalCovariance().fit(x).mahalanobis


def neighbours(x, y):
    tree = KDTree(x)
    return lambda rows: tree.query(rows, 5)[0].mean(1)


def isolation_forest(x, y):
    forest = IsolationForest(random_state=0).fit(x)
    return lambda rows: -forest.score_samples(rows)


def parzen(x, y):
    """Gaussian windows, with the width that makes each row likeliest when it is left out."""
    squares = cdist(x[:1000], x, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    widths = np.geomspace(0.02, 2, 12)
    width = max(widths, key=lambda w: logsumexp(-squares / (2 * w**2), axis=1).mean() - x.shape[1] * np.log(w))
    return lambda rows: -logsumexp(-cdist(rows, x, "sqeuclidean") / (2 * width**2), axis=1)


def mixture(x, y):
    best = min((GaussianMixture(k, random_state=0).fit(x) for k in (1, 2, 4, 8, 16)), key=lambda fitted: fitted.bic(x))
    return lambda rows: -best.score_samples(rows)


def error_bars(x, y):
    """MacKay's error bars, on the last layer of a tanh net."""
    net = kf.Network([x.shape[1], 64, 1], "tanh")
    net.train(x, (y - y.mean()) / y.std(), steps=2000, learning_rate=0.01, weight_decay=0.05, schedule="cosine")

    def hidden(rows):
        return np.tanh(np.c_[np.ones(len(rows)), rows] @ net.layers[0].T)

    covariance = np.linalg.inv(hidden(x).T @ hidden(x) + 0.01 * np.eye(64))
    return lambda rows: ((hidden(rows) @ covariance) * hidden(rows)).sum(1)


def radial_basis(x, y):
    """The strongest activation among 50 radial units, each as wide as its cluster."""
    clusters = KMeans(50, n_init=1, random_state=0).fit(x)
    squares = clusters.transform(x).min(1) ** 2
    widths = (np.bincount(clusters.labels_, squares) + squares.mean()) / (np.bincount(clusters.labels_) + 1)
    return lambda rows: (clusters.transform(rows) ** 2 / widths).min(1)


METHODS = kennfeld, paper, hotelling, neighbours, isolation_forest, parzen, mixture, error_bars, radial_basis


def shapes(rng, size=2000):
    """For each shape: its history, fresh ordinary rows, and strange rows that mostly lie within each column's range."""
    total = size + 1000
    centres = rng.normal(0, 2, (4, 7))
    pairs = np.array([rng.permutation(4)[:2] for _ in range(1000)])
    between = centres[pairs].mean(1) + rng.normal(0, 0.4, (1000, 7))
    yield "clusters", centres[rng.integers(4, size=total)] + rng.normal(0, 0.4, (total, 7)), between
    cube = rng.uniform(-1, 1, (40 * total, 3))
    radius = np.linalg.norm(cube, axis=1)
    yield "hole", cube[radius > 0.6][:total], cube[radius < 0.35][:1000]
    inner, outer = rng.normal(0, 0.6, (5, 12)), rng.normal(0, 0.5, (12, 10))
    lead = rng.normal(size=(total, 5))
    sheet = np.c_[lead, np.tanh(lead @ inner) @ outer + rng.normal(0, 0.05, (total, 10))]
    yield "sheet", sheet, sheet[:1000] + np.c_[np.zeros((1000, 5)), rng.normal(0, 0.25, (1000, 10))]
    shares = rng.dirichlet([8, 4, 2, 1, 0.5], total)
    yield "sum rule", shares, shares[:1000] * 1.02
    skewed = rng.lognormal(0, 1, (total, 4))
    yield "skewed", skewed, np.c_[np.full(1000, -0.3), skewed[:1000, 1:]]
    steps = rng.integers(0, 4, (4 * total, 4)).astype(float)
    allowed = steps[:, 0] + steps[:, 1] != 3
    yield "discrete", steps[allowed][:total], steps[~allowed][:1000]
    wide = rng.normal(size=(total, 8)) @ rng.normal(size=(8, 100)) + rng.normal(0, 0.3, (total, 100))
    yield "100 columns", wide, np.c_[wide[1000:2000, :3], wide[:1000, 3:]]


def cases(folder):
    """(name, history, its outcome, ordinary rows, one or more sets of strange rows)"""
    train, target = read(folder, "tep_normal_train")
    inputs = pl.exclude(target)
    faults = sorted(path.stem for path in folder.glob("tep_fault*.csv"))
    strange = [read(folder, name)[0].select(inputs).to_numpy()[FAULT_STARTS:] for name in faults]
    ordinary = read(folder, "tep_normal_test")[0].select(inputs).to_numpy()
    yield "Tennessee", train.select(inputs).to_numpy(), train[target].to_numpy(), ordinary, strange
    for name, rows, odd in shapes(np.random.default_rng(0)):
        yield name, rows[:-1000], np.sin(rows[:-1000]).sum(1), rows[-1000:], [odd]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only-kennfeld", action="store_true")
    given = arguments.parse_args()
    problems = list(cases(given.data))
    print(f"{'AUROC':17}", *(f"{name[:11]:>11}" for name, *_ in problems), "  fit s  us/row")
    for method in METHODS[:1] if given.only_kennfeld else METHODS:
        areas, fitting, scoring = [], [], []
        for _, x, y, ordinary, strange in problems:
            centre, scale, start = x.mean(0), x.std(0), time.perf_counter()
            score = method((x - centre) / scale, y)
            fitting.append(time.perf_counter() - start)
            usual = score((ordinary - centre) / scale)
            scoring.append((time.perf_counter() - start - fitting[-1]) / len(ordinary))
            both = (np.r_[usual, score((rows - centre) / scale)] for rows in strange)
            areas.append(np.mean([roc_auc_score(np.arange(len(each)) >= len(usual), each) for each in both]))
        times = f"{np.median(fitting):7.2f} {1e6 * np.median(scoring):7.1f}"
        print(f"{method.__name__:17}", *(f"{area:11.3f}" for area in areas), times)
    shares = []
    for _, x, _, ordinary, strange in problems:
        detector = FamiliarityDetector().fit(x)
        shares.append([np.mean(detector.predict(rows) == 1) for rows in (ordinary, np.vstack(strange))])
    for label, row in zip(("ordinary known", "strange known"), np.transpose(shares), strict=True):
        print(f"{label:17}", *(f"{share:11.3f}" for share in row))
