import runpy
from pathlib import Path

import matplotlib.pyplot as plt


def test_the_papers_density_net_marks_where_the_map_is_wrong(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "three_networks.py"))
    plt.close("all")
    error, known = example["error"], example["known"]
    assert 0.15 < known.mean() < 0.6
    assert error[~known].mean() > 8 * error[known].mean()
