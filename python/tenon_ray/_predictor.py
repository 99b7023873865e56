import functools
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from . import _tensors
from ._errors import HostDiedError, TenonError
from ._host import NAME, Host
from ._tensors import Array

_MODEL = f"/v2/models/{NAME}"
# These tasks find any number of things in a row. Their output "row" says in which, for those here.
_LISTS = {
    "entities": {"row", "start", "end", "label", "score"},
    "transcribe": {"row", "start", "end", "segment"},
}


class Predictor:
    """A callable for `Dataset.map_batches`, which adds a target's outputs to each batch.

    Args:
        target: A checkpoint, a model, op or plan of the config, a file, or an hf:// URL.
        task: What a checkpoint does, if not what it was made for.
        settings: Those of its task, such as `{"truncate": True}`.
        precision: What its weights are converted to, such as "int8".
        config: The config file. Like any path here, it must exist on every node.
        inputs: The column for each input whose name is not that of its column.
        constants: The value of each input that is no column, such as zero-shot's labels.
        outputs: The column for each output to keep. By default all are, under their names.
        device: Where to run, whatever the config says.
        threads: How many threads compute. The default is OMP_NUM_THREADS, which Ray sets to
            the actor's `num_cpus`.
        executable: The `tenon` command.
    """

    def __init__(
        self,
        target: str | Path,
        *,
        task: str | None = None,
        settings: Mapping[str, object] | None = None,
        precision: str | None = None,
        config: str | Path | None = None,
        inputs: Mapping[str, str] | None = None,
        constants: Mapping[str, ArrayLike] | None = None,
        outputs: Mapping[str, str] | None = None,
        device: str | None = None,
        threads: int | None = None,
        executable: str | Path = "tenon",
    ) -> None:
        options = {
            "config": config,
            "device": device,
            "task": task,
            "precision": precision,
            "threads": threads or os.environ.get("OMP_NUM_THREADS"),
        }
        flags = [f"--{key}={value}" for key, value in options.items() if value]
        for key, setting in (settings or {}).items():
            text = setting if isinstance(setting, str) else json.dumps(setting)
            flags.append(f"--set={key}={text}")
        self._start = functools.partial(Host, str(executable), str(target), flags)
        self._host = self._start()

        model = json.loads(self._host.request(_MODEL)[1])
        checkpoints = json.loads(self._host.request("/v1/models")[1])["data"]
        self._lists = _LISTS.get(checkpoints[0]["task"] if checkpoints else "", set())
        self._datatypes = {port["name"]: port["datatype"] for port in model["inputs"]}
        produced = [port["name"] for port in model["outputs"]]
        self._renamed = dict(inputs or {})
        self._constants = dict(constants or {})
        self._outputs = dict(outputs or {name: name for name in produced})
        if self._lists and not outputs:
            del self._outputs["row"]
        try:
            _expect("input", [*self._renamed, *self._constants], self._datatypes)
            _expect("output", self._outputs, produced)
        except TenonError:
            self.close()
            raise

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        """Returns the batch, with a column for each output."""
        if not self._host.close.alive:
            raise TenonError("the predictor is closed")
        _expect("column", self._renamed.values(), batch)
        columns = {name: self._renamed.get(name, name) for name in self._datatypes}
        # The host knows which inputs are optional, and names any other that is missing.
        inputs = {name: batch[column] for name, column in columns.items() if column in batch}
        rows = max(map(len, batch.values()), default=0)
        result = dict(batch)
        arrays = self._run({**inputs, **self._constants})
        for name, column in self._outputs.items():
            array = arrays[name]
            if name in self._lists:
                array = _by_row(array, arrays["row"], rows)
            if column in result:
                raise TenonError(f"output {name!r} would replace {column!r}: rename it in outputs")
            if array.shape[:1] != (rows,):
                raise TenonError(f"output {name!r}: expected {rows} rows, got {array.shape}")
            result[column] = array
        return result

    def close(self) -> None:
        """Ends the host. So does collecting the predictor, or the end of this process."""
        self._host.close()

    def _run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
        wanted = {*self._outputs, *(self._lists & {"row"})}
        body, length = _tensors.encode(inputs, self._datatypes, wanted)
        request = f"{_MODEL}/infer", body, {_tensors.HEADER_LENGTH: str(length)}
        try:
            headers, reply = self._host.request(*request)
        except HostDiedError:
            # Ray replaces a dead actor, but not a living one whose host has died.
            self._host = self._start()
            headers, reply = self._host.request(*request)
        return _tensors.decode(reply, int(headers.get(_tensors.HEADER_LENGTH, len(reply))))


def _by_row(items: Array, row_of_each: Array, rows: int) -> Array:
    """Returns an array of items for each row. The items are in the order of their rows."""
    parts = np.split(items, np.searchsorted(row_of_each, np.arange(1, rows)))
    return np.fromiter(parts, dtype=object, count=rows)


def _expect(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise TenonError(f"there is no {kind} {name!r}: expected one of {list(known)}")
