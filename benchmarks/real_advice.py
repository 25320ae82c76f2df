"""Advice on real tables. Usage: python real_advice.py --data DIR [concrete] [arylation]

DIR holds concrete.csv (Yeh's compressive strengths) and direct_arylation.csv (the screen of Shields et al.).
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor

import kennfeld as kf

CONDITIONS = ["base", "ligand", "solvent", "concentration_m", "temperature_c"]


def concrete(folder: Path, seeds: int = 5) -> None:
    """The strongest mix at 28 days, and the least cement that gives 45 MPa."""
    mixes = pl.read_csv(folder / "concrete.csv").drop("strength_mpa")
    real = mixes.to_numpy()
    for seed in range(seeds):
        model = kf.fit(folder / "concrete.csv", target="strength_mpa", seed=seed)
        questions = {
            "leanest": {"minimize": "cement", "require": ["strength_mpa >= 45", "water / cement <= 0.6"]},
            "strongest": {"maximize": "strength_mpa"},
        }
        for label, question in questions.items():
            advice = model.recommend(fix={"age_days": 28}, **question)
            mix = np.array([advice.settings[name] for name in mixes.columns])
            distance = np.linalg.norm((real - mix) / real.std(0), axis=1).min()
            print(
                f"concrete, seed {seed}, {label:9}  {advice.verdict:5}  cement {mix[0]:5.1f} kg  "
                f"{advice.outcomes['strength_mpa'].value:4.1f} MPa  {mix[:-1].sum():4.0f} kg/m3  "
                f"{distance:.2f} sd from a real mix"
            )


def arylation(folder: Path, draws: int = 20) -> None:
    """Every combination was run, so the real yield of any advice can be looked up."""
    screen = pl.read_csv(folder / "direct_arylation.csv").select(*CONDITIONS, "yield_pct")
    marks = screen.select(CONDITIONS).to_dummies(CONDITIONS[:3]).to_numpy()
    real = screen["yield_pct"].to_numpy()
    looked_up = dict(zip(screen.select(CONDITIONS).rows(), real, strict=True))
    yields = []
    for seed in range(draws):
        rows = np.random.default_rng(seed).choice(np.flatnonzero(real < np.quantile(real, 0.95)), 200, replace=False)
        advice = kf.fit(screen[rows], target="yield_pct", seed=seed).recommend(maximize="yield_pct")
        forest = RandomForestRegressor(200, random_state=seed).fit(marks[rows], real[rows])
        ours = looked_up[tuple(advice.settings[name] for name in CONDITIONS)]
        yields.append([ours, real[forest.predict(marks).argmax()], real[rows].max()])
    means, errors = np.mean(yields, 0), np.std(yields, 0, ddof=1) / np.sqrt(draws)
    for name, mean, error in zip(("kennfeld", "random forest", "best row given"), means, errors, strict=True):
        print(f"arylation, {name:14}  real yield {mean:.1f} % (standard error {error:.1f}, {draws} draws)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("tables", nargs="*", default=["concrete", "arylation"])
    arguments = parser.parse_args()
    for table in arguments.tables:
        {"concrete": concrete, "arylation": arylation}[table](arguments.data)
