"""Fits scikit-learn models to seeded data, and converts them with skl2onnx."""

from pathlib import Path
from typing import Any

import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from inputs import features, table

ROWS = 1000
ESTIMATORS = {
    "forest": RandomForestClassifier(30, max_depth=8, random_state=0),
    "linear": LogisticRegression(),
}


def pipeline(estimator: str, maps: bool) -> Any:  # noqa: ANN401
    """Imputes and scales the measures, and gives each colour a column. Its classes are numbers."""
    data = table((ROWS,))
    measures, colour = data["measures"], data["colour"]
    width = measures.shape[1]
    classes = np.nan_to_num(measures[:, :3]).argmax(axis=1) + (colour[:, 0] == "red")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(range(width))),
        (OneHotEncoder(), [width]),
    )
    model = make_pipeline(columns, ESTIMATORS[estimator])
    model.fit(np.hstack([measures.astype(object), colour.astype(object)]), classes)
    types = [("measures", FloatTensorType([None, width])), ("colour", StringTensorType([None, 1]))]
    return convert_sklearn(model, initial_types=types, options={"zipmap": maps})


def boosted() -> Any:  # noqa: ANN401
    """Has 100 trees of depth 5 for each of three classes, which have names."""
    x = features((ROWS,))["features"]
    scores = x[:, :3] + x[:, 3:6] * x[:, 6:9] + np.sin(3 * x[:, 9:12])
    classes = np.array(["accept", "review", "refuse"])[scores.argmax(axis=1)]
    model = GradientBoostingClassifier(max_depth=5, random_state=0).fit(x, classes)
    return convert_sklearn(model, initial_types=[("features", FloatTensorType([None, x.shape[1]]))])


def export(estimator: str, maps: bool, path: Path) -> None:
    model = boosted() if estimator == "boosted" else pipeline(estimator, maps)
    path.write_bytes(model.SerializeToString())
