"""Fits scikit-learn pipelines to seeded data, and converts them with skl2onnx."""

from pathlib import Path

import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from inputs import table

ESTIMATORS = {
    "forest": RandomForestClassifier(30, max_depth=8, random_state=0),
    "linear": LogisticRegression(),
}


def export(estimator: str, path: Path) -> None:
    data = table((1000,))
    measures, colour = data["measures"], data["colour"]
    width = measures.shape[1]
    classes = np.nan_to_num(measures[:, :3]).argmax(axis=1) + (colour[:, 0] == "red")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(range(width))),
        (OneHotEncoder(), [width]),
    )
    pipeline = make_pipeline(columns, ESTIMATORS[estimator])
    pipeline.fit(np.hstack([measures.astype(object), colour.astype(object)]), classes)
    types = [("measures", FloatTensorType([None, width])), ("colour", StringTensorType([None, 1]))]
    path.write_bytes(convert_sklearn(pipeline, initial_types=types).SerializeToString())
