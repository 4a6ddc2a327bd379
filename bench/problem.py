"""What a race is about: the problem, the ways to vary it, and an entrant's answer."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

LOG_LINKED = ("poisson", "gamma", "tweedie")


@dataclass(frozen=True)
class Variant:
    """Other data of the same kind. Each field is a flag of the command."""

    seed: int = 0
    scale: float = 1.0
    tiny: bool = False
    correlated: bool = False
    rare: bool = False
    unscaled: bool = False
    sorted: bool = False
    weights: bool = False
    float32: bool = False
    column_major: bool = False

    def size(self, full: int, tiny: int = 300) -> int:
        return min(full, tiny) if self.tiny else max(round(full * self.scale), min(full, tiny))

    @property
    def warm_up(self) -> "Variant":
        """An easy problem of the same types, which makes a peer compile the same code."""
        return Variant(tiny=True, float32=self.float32, column_major=self.column_major)

    def __str__(self) -> str:
        changed = {k: v for k, v in asdict(self).items() if v != getattr(Variant, k)}
        return ",".join(k if v is True else f"{k}={v}" for k, v in changed.items()) or "standard"


@dataclass
class Problem:
    """Minimise the weighted mean of `loss`, plus l1 |w|_1 + (l2/2) |w|^2."""

    X: Any = None
    y: Any = None
    weights: Any = None
    file: Path | None = None
    loss: str = "squared"
    l1: Any = 0.0  # one of the two is an array for a path
    l2: Any = 0.0
    free_intercept: bool = True
    power: float = 1.5
    delta: float = 1.0
    options: dict[str, Any] = field(default_factory=dict)  # for Thalweg alone

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    @property
    def is_path(self) -> bool:
        return np.ndim(self.l1 + self.l2) > 0

    @property
    def strength(self) -> Any:
        """The penalty in the terms of glmnet and its kin, whose squared loss has a half."""
        return (self.l1 + self.l2) / (2 if self.loss == "squared" else 1)

    @property
    def l1_share(self) -> float:
        return float(np.sum(self.l1) / np.sum(self.l1 + self.l2)) if np.any(self.l1) else 0.0

    @property
    def C(self) -> float:
        """The penalty in LIBLINEAR's and scikit-learn's terms."""
        penalty = self.l1 + self.l2
        return 1 / (penalty * self.total_weight) if penalty else np.inf

    @property
    def bytes(self) -> int:
        if self.file:
            return self.file.stat().st_size
        if hasattr(self.X, "indices"):
            return self.X.data.nbytes + self.X.indices.nbytes
        if hasattr(self.X, "memory_usage"):
            return int(self.X.memory_usage().sum())
        return getattr(self.X, "nbytes", 0)


@dataclass
class Answer:
    """A path has one row for each penalty. For a data frame, `coef` is a dict by name."""

    intercept: Any
    coef: Any
    changes: dict[str, Any] = field(default_factory=dict)  # to the problem, such as a chosen l1
    converged: bool = True
    predictions: Any = None
