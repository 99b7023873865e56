"""Arrays as the binary tensors of the Open Inference Protocol."""

import io
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import TenonError

Array = NDArray[Any]

HEADER_LENGTH = "Inference-Header-Content-Length"

_STRINGS = "BYTES"
_LENGTH_BYTES = 4
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}


def encode(
    inputs: Mapping[str, ArrayLike], datatypes: Mapping[str, str], outputs: Iterable[str]
) -> tuple[bytes, int]:
    """Returns a request, and the length of the JSON that starts it."""
    described, contents = [], []
    for name, values in inputs.items():
        array, datatype = np.asarray(values), datatypes[name]
        try:
            content = _pack(array) if datatype == _STRINGS else _cast(array, datatype).tobytes()
        except ValueError as error:
            raise TenonError(f"input {name!r}: {error}") from None
        tensor = {"name": name, "datatype": datatype, "shape": array.shape}
        described.append({**tensor, "parameters": {"binary_data_size": len(content)}})
        contents.append(content)
    wanted = [{"name": name, "parameters": {"binary_data": True}} for name in outputs]
    header = json.dumps({"inputs": described, "outputs": wanted}).encode()
    return b"".join([header, *contents]), len(header)


def decode(reply: bytes, header_length: int) -> dict[str, Array]:
    """Returns the outputs in a reply."""
    stream = io.BytesIO(reply)
    arrays = {}
    for output in json.loads(stream.read(header_length))["outputs"]:
        name, datatype, shape = output["name"], output["datatype"], output["shape"]
        if datatype == _STRINGS:
            array = np.array([_unpack(stream) for _ in range(math.prod(shape))], dtype=object)
        elif datatype in _DTYPES:
            content = bytearray(stream.read(output["parameters"]["binary_data_size"]))
            array = np.frombuffer(content, _DTYPES[datatype])
        else:
            raise TenonError(f"output {name!r}: NumPy has no {datatype}")
        arrays[name] = array.reshape(shape)
    return arrays


def _cast(array: Array, datatype: str) -> Array:
    """Rounds numbers to floats, but changes no value on the way to any other type."""
    if datatype not in _DTYPES:
        raise ValueError(f"NumPy has no {datatype}")
    if array.dtype == object:  # as Ray gives a column of lists
        try:
            array = np.array(array.tolist())
        except ValueError:
            raise ValueError("its rows differ in shape: pad them") from None
    dtype = _DTYPES[datatype]
    if array.dtype == dtype:
        return array
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected {datatype}, got text, nulls or other {array.dtype} values")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    lost = np.isinf(cast) != np.isinf(array) if dtype.kind == "f" else cast != array
    if lost.any():
        raise ValueError(f"{array[lost][0]} does not fit in {datatype}")
    return cast


def _pack(array: Array) -> bytes:
    parts = []
    for index, item in enumerate(array.flat):
        if not isinstance(item, str | bytes):
            raise ValueError(f"expected text or bytes, got {type(item).__name__} at {index}")
        content = item.encode(errors="surrogateescape") if isinstance(item, str) else item
        parts += [len(content).to_bytes(_LENGTH_BYTES, "little"), content]
    return b"".join(parts)


def _unpack(stream: io.BytesIO) -> str | bytes:
    content = stream.read(int.from_bytes(stream.read(_LENGTH_BYTES), "little"))
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content
