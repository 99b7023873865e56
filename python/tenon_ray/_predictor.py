import functools
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from . import _tensors
from ._errors import HostDiedError, TenonError
from ._host import Host
from ._tensors import Array


class Predictor:
    """A callable for `Dataset.map_batches`, which adds a target's outputs to each batch.

    Args:
        target: A model, op or plan of the config, a file, or an hf:// URL.
        config: The config file. Like any path here, it must exist on every node.
        inputs: The column for each input whose name is not that of its column.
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
        config: str | Path | None = None,
        inputs: Mapping[str, str] | None = None,
        outputs: Mapping[str, str] | None = None,
        device: str | None = None,
        threads: int | None = None,
        executable: str | Path = "tenon",
    ) -> None:
        share = os.environ.get("OMP_NUM_THREADS")
        settings = {"config": config, "device": device, "threads": threads or share}
        flags = [f"--{name}={value}" for name, value in settings.items() if value]
        self._start = functools.partial(Host, str(executable), str(target), flags)
        self._host = self._start()

        model = json.loads(self._host.request("")[1])
        self._datatypes = {port["name"]: port["datatype"] for port in model["inputs"]}
        produced = [port["name"] for port in model["outputs"]]
        self._renamed = dict(inputs or {})
        self._outputs = dict(outputs or {name: name for name in produced})
        try:
            _expect("input", self._renamed, self._datatypes)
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
        for name, array in self._run(inputs).items():
            column = self._outputs[name]
            if column in result:
                raise TenonError(f"output {name!r} would replace {column!r}: rename it in outputs")
            if array.shape[:1] != (rows,):
                raise TenonError(f"output {name!r}: expected {rows} rows, got {array.shape}")
            result[column] = array
        return result

    def close(self) -> None:
        """Ends the host. So does collecting the predictor, or the end of this process."""
        self._host.close()

    def _run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        body, length = _tensors.encode(inputs, self._datatypes, self._outputs)
        request = "/infer", body, {_tensors.HEADER_LENGTH: str(length)}
        try:
            headers, reply = self._host.request(*request)
        except HostDiedError:
            # Ray replaces a dead actor, but not a living one whose host has died.
            self._host = self._start()
            headers, reply = self._host.request(*request)
        return _tensors.decode(reply, int(headers.get(_tensors.HEADER_LENGTH, len(reply))))


def _expect(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise TenonError(f"there is no {kind} {name!r}: expected one of {list(known)}")
