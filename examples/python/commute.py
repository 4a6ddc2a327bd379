"""Fits commute times by gradient descent and exactly, and writes the descent to commute.html."""

from pathlib import Path

import thalweg

data = Path(__file__).parent.parent / "data/commute-synthetic.csv"
line = {"target": "minutes", "features": ["departure_hour"]}

descent = thalweg.fit(data, **line, method="gd", lr=0.01, tol=0.01, quiet=True)
print(
    f"gradient descent: {descent.intercept:.3f}, {descent.coef[0]:.3f} at t = {descent.iterations}"
)
descent.report("commute.html")

print(thalweg.fit(data, **line))
