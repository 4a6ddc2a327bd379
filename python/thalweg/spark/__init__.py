"""Fits and predicts on Spark's executors. No row goes to the driver.

>>> model = thalweg.spark.fit(df, target="lapsed", l2=1e-4)
>>> model.predict(df)
"""

from thalweg.spark._fit import fit
from thalweg.spark._predict import predict

__all__ = ["fit", "predict"]
