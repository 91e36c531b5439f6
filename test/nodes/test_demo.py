import re

import numpy as np
from matplotlib.image import imread


def test_the_demo_prints_the_errors_of_the_estimates_that_it_saves(ros, tmp_path):
    demo = ros.command("demo", "--seconds", 18, "--headless", "--out", tmp_path)
    output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, output

    true = np.genfromtxt(tmp_path / "recording.csv", delimiter=",", names=True)
    for method in ("joint", "aukf"):
        found = np.genfromtxt(tmp_path / f"estimates_{method}.csv", delimiter=",", names=True)
        error = (found["force_x_n"] - true["force_x_n"])[120:]
        printed = re.search(rf"{method} +drift and noise +\S+ +(\S+)", output)[1]
        assert abs(float(printed) - np.sqrt(np.mean(error**2))) < 1e-4
    assert imread(tmp_path / "demo.png").shape[:2] == (840, 1350)
