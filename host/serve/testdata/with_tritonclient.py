"""Uses a server through NVIDIA's tritonclient. Arguments: its HTTP and gRPC addresses."""

import os
import queue
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import tritonclient.grpc as grpc
import tritonclient.http as http
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from served_models import DATATYPES, encode
from tritonclient import utils
from tritonclient.utils import shared_memory

Arrays = dict[str, NDArray[Any]]


@dataclass
class Client:
    """One of tritonclient's ways to send tensors."""

    api: ModuleType
    url: str
    as_json: bool = False

    def __post_init__(self) -> None:
        self.stock = self.api.InferenceServerClient(self.url)
        self.form = {"binary_data": False} if self.as_json else {}

    def inputs(self, arrays: Arrays) -> list[object]:
        made = []
        for name, array in arrays.items():
            datatype = utils.np_to_triton_dtype(array.dtype)
            made.append(self.api.InferInput(name, list(array.shape), datatype))
            made[-1].set_data_from_numpy(array, **self.form)
        return made

    def infer(self, model: str, arrays: Arrays, output: str, **options: object) -> NDArray[Any]:
        outputs = [self.api.InferRequestedOutput(output, **self.form)]
        result = self.stock.infer(model, self.inputs(arrays), outputs=outputs, **options)
        return np.asarray(result.as_numpy(output))


def refused(call: Callable[[], object], cause: str) -> None:
    try:
        call()
    except utils.InferenceServerException as error:
        assert cause in str(error), f"expected {cause!r} in: {error}"
    else:
        raise AssertionError(f"expected a refusal with {cause!r}")


def check_datatypes(c: Client) -> None:
    for name in DATATYPES:
        dtype = utils.triton_to_np_dtype(name)
        if name == "BYTES":
            x = np.array([b"", 'Tischler \u2713 "\\'.encode(), b"NaN"], dtype)
        elif name == "BOOL":
            x = np.array([True, False])
        elif name.startswith("FP"):
            x = np.array([0.1, np.finfo(dtype).max, np.nan, np.inf, -np.inf], dtype)
        else:
            x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1], dtype)
        y = c.infer(name, {"x": x}, "y")
        if name == "BYTES" and c.as_json:
            y = np.array([text.encode() for text in y], dtype)
        assert_array_equal(y, x, strict=True)
    assert c.infer("FP32", {"x": np.zeros(0, np.float32)}, "y").shape == (0,)


def check_scalars_and_sizes(c: Client) -> None:
    x = np.arange(1_200_000, dtype=np.float32)  # 4.6 MiB
    given = {"x": x, "by": np.array(-2, np.float32)}
    assert_array_equal(c.infer("scale", given, "y", model_version="3"), x * -2, strict=True)
    given["x"] = x[3:9]
    most = c.infer("scale", given, "most", priority=1, timeout=60_000_000, request_id="r")
    assert_array_equal(most, np.array(-6, np.float32), strict=True)
    option = "compression_algorithm" if c.api is grpc else "request_compression_algorithm"
    for algorithm in ("gzip", "deflate"):
        assert c.infer("scale", given, "most", **{option: algorithm}) == -6
    classes = [c.api.InferRequestedOutput("y", class_count=2)]
    top = c.stock.infer("scale", c.inputs(given), outputs=classes).as_numpy("y")
    assert top.tolist() == [b"-6:0", b"-8:1"], top


def check_refusals(c: Client) -> None:
    large = np.zeros(1 << 20, np.float32)
    refused(lambda: c.infer("absent", {"x": large}, "y"), 'no model "absent"')
    refused(lambda: c.infer("INT8", {"x": large}, "y"), 'input "x": expected the datatype INT8')
    refused(lambda: c.infer("FP32", {"x": large[:1]}, "z"), 'no output "z"')
    if c.api is http and not c.as_json:
        refused(lambda: c.infer("FP32", {"x": np.tile(large, 17)}, "y"), "limit of 64")


def check_control(c: Client) -> None:
    s, plain = c.stock, {"as_json": True} if c.api is grpc else {}
    assert s.is_server_live() and s.is_server_ready() and not s.is_model_ready("absent")
    assert "statistics" in s.get_server_metadata(**plain)["extensions"]
    metadata = s.get_model_metadata("encoder", **plain)
    assert [int(size) for size in metadata["outputs"][0]["shape"]] == [-1, -1, 8], metadata
    config = s.get_model_config("encoder", **plain)
    config = config.get("config", config)
    assert config["max_batch_size"] == 8 and config["input"][0]["data_type"] == "TYPE_INT64"
    counted = s.get_inference_statistics("scale", **plain)["model_stats"][0]
    assert int(counted["inference_stats"]["success"]["count"]) > 0, counted
    s.unload_model("scale")
    index = s.get_model_repository_index(**plain)
    states = {m["name"]: m["state"] for m in (index["models"] if plain else index)}
    assert states["scale"] == "UNAVAILABLE" and states["encoder"] == "READY", states
    refused(lambda: s.load_model("scale", config="{}"), "would upload")
    s.load_model("scale")
    assert s.is_model_ready("scale", "3")


def check_shared_memory(c: Client) -> None:
    key, x = f"/tenon-check-{os.getpid()}", np.array([1, 2, 3], np.float32)
    region = shared_memory.create_shared_memory_region("r", key, 64)
    try:
        shared_memory.set_shared_memory_region(region, [x], offset=7)
        c.stock.register_system_shared_memory("r", key, 40, offset=3)
        source, target = c.api.InferInput("x", [3], "FP32"), c.api.InferRequestedOutput("y")
        source.set_shared_memory("r", x.nbytes, offset=4)
        target.set_shared_memory("r", x.nbytes, offset=21)
        inputs = [source, *c.inputs({"by": np.array(5, np.float32)})]
        result = c.stock.infer(
            "scale", inputs, outputs=[target, c.api.InferRequestedOutput("most")]
        )
        assert result.as_numpy("most") == 15
        y = np.array(shared_memory.get_contents_as_numpy(region, np.float32, [3], offset=24))
        assert_array_equal(y, x * 5)
        assert key in str(c.stock.get_system_shared_memory_status())
        c.stock.unregister_system_shared_memory()
    finally:
        shared_memory.destroy_shared_memory_region(region)


def check_stream(c: Client) -> None:
    replies: queue.Queue[tuple[Any, Any]] = queue.Queue()
    c.stock.start_stream(lambda result, error: replies.put((result, error)))
    texts = [np.arange(i, i + 1 + i % 7)[None] for i in range(40)]
    texts[20][0, 0] = 99  # no row of the table
    for i, ids in enumerate(texts):
        inputs = c.inputs({"input_ids": ids, "attention_mask": np.ones_like(ids)})
        c.stock.async_stream_infer("encoder", inputs, request_id=str(i))
    for i, ids in enumerate(texts):
        result, error = replies.get(timeout=60)
        if i == 20:
            assert "out of range" in str(error), error
            continue
        assert error is None and result.get_response().id == str(i), error
        assert_allclose(result.as_numpy("hidden"), encode(ids), rtol=1e-5, strict=True)
    c.stock.stop_stream()


def main(http_url: str, grpc_url: str) -> None:
    clients = {
        "HTTP JSON": Client(http, http_url, as_json=True),
        "HTTP binary": Client(http, http_url),
        "gRPC": Client(grpc, grpc_url),
    }
    checks = [check_datatypes, check_scalars_and_sizes, check_refusals, check_control]
    for name, client in clients.items():
        for check in [*checks, check_shared_memory, *[check_stream] * (client.api is grpc)]:
            check(client)
            print(f"pass  tritonclient, {name}: {check.__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
