"""Tests the predictor without Ray, in a folder that served_models.py has filled."""

import os
import signal
import subprocess
import sys
import unittest
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
from processes import children, descendants, expect_gone

from tenon_ray import Predictor, TenonError


def echo(datatype: str, **options: Any) -> closing[Predictor]:
    """A model that copies the input x to the output y."""
    return closing(Predictor(f"models/{datatype}.onnx", **options))


def objects(*items: object) -> np.ndarray[Any, Any]:
    return np.fromiter(items, dtype=object)


class Values(unittest.TestCase):
    def test_every_datatype_comes_back_whole(self) -> None:
        cases = {
            "BOOL": np.array([True, False]),
            "BYTES": objects("", "木 'a'\n\0", b"\xff\x00"),
            "FP16": np.array([1.5, np.nan, -np.inf], np.float16),
            "FP64": np.array([1 / 3]),
            "INT8": np.array([], np.int8),
            "UINT64": np.array([2**64 - 1], np.uint64),
        }
        for datatype, x in cases.items():
            with self.subTest(datatype), echo(datatype) as predict:
                np.testing.assert_array_equal(predict({"x": x})["y"], x, strict=True)

    def test_columns_are_cast_where_nothing_is_lost(self) -> None:
        with echo("INT8") as predict:
            y = predict({"x": np.array([-128, 0, 127], ">i8")[::2]})["y"]
            np.testing.assert_array_equal(y, np.array([-128, 127], np.int8), strict=True)
            for x, message in [
                (np.array([1, 128]), "input 'x': 128 does not fit in INT8"),
                (np.array([0.5]), "0.5 does not fit"),
                (np.array([np.nan]), "nan does not fit"),
                (objects(1, None), "nulls"),
                (objects([1], [1, 2]), "rows differ in shape"),
                (np.zeros((1, 2)), '"x"'),
            ]:
                self.assertRaisesRegex(TenonError, message, predict, {"x": x})
        with echo("FP32") as predict:
            self.assertEqual(predict({"x": np.array([0.1])})["y"][0], np.float32(0.1))
            self.assertRaisesRegex(TenonError, "not fit", predict, {"x": np.array([1e300])})
        with echo("BYTES") as predict:
            self.assertRaisesRegex(TenonError, "NoneType at 1", predict, {"x": objects("", None)})

    def test_columns_are_renamed_and_kept(self) -> None:
        one = np.ones(1, np.float32)
        with echo("FP32", inputs={"x": "in"}, outputs={"y": "out"}) as predict:
            self.assertEqual(list(predict({"id": one, "in": one})), ["id", "in", "out"])
            self.assertRaisesRegex(TenonError, "no column 'in'", predict, {"x": one})
            self.assertRaisesRegex(TenonError, "replace 'out'", predict, {"in": one, "out": one})
            self.assertRaisesRegex(TenonError, "2 rows", predict, {"in": one, "id": np.ones(2)})
        self.assertRaisesRegex(TenonError, "no input 'z'", echo, "FP32", inputs={"z": "a"})
        self.assertRaisesRegex(TenonError, "no output 'z'", echo, "FP32", outputs={"z": "a"})

    def test_a_batch_over_the_limit_is_called_that(self) -> None:
        Path("small.toml").write_text("[serve]\nmax_request = '1MiB'")
        with echo("FP64", config="small.toml") as predict:
            self.assertRaisesRegex(TenonError, "1 MiB: lower", predict, {"x": np.zeros(1 << 22)})


class Checkpoints(unittest.TestCase):
    def test_a_task_takes_its_settings(self) -> None:
        settings = {"truncate": True, "dimensions": 8}
        target = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
        with closing(Predictor(target, task="embed", settings=settings)) as predict:
            vectors = predict({"text": objects("word " * 600, "")})["embedding"]
        self.assertEqual(vectors.shape, (2, 8))
        with closing(Predictor(target, constants={"query": ["Which pet?"]})) as predict:
            self.assertEqual(predict({"text": objects("Rain.", "A pet cat.")})["score"].argmax(), 1)

    def test_entities_are_lists_in_their_rows(self) -> None:
        with closing(Predictor("hf://dslim/bert-base-NER")) as predict:
            found = predict({"text": objects("Anna is in Paris.", "It rains.", "In Rome.", "")})
        labels = [list(row) for row in found["label"]]
        self.assertEqual(labels, [["PER", "LOC"], [], ["LOC"], []])
        self.assertEqual(set(found), {"text", "start", "end", "label", "score"})


class Lifetime(unittest.TestCase):
    def tearDown(self) -> None:
        self.assertEqual(children(os.getpid()), set())

    def test_a_failure_to_start_names_its_cause(self) -> None:
        self.assertRaisesRegex(TenonError, "missing.onnx", echo, "missing")
        self.assertRaisesRegex(TenonError, "nowhere is not", echo, "FP32", executable="nowhere")

    def test_a_dead_host_is_replaced_and_a_closed_one_is_not(self) -> None:
        with echo("INT64") as predict:
            (host,) = children(os.getpid())
            os.kill(host, signal.SIGKILL)
            self.assertEqual(predict({"x": np.array([7])})["y"][0], 7)
        self.assertRaisesRegex(TenonError, "closed", predict, {"x": np.array([7])})

    def test_only_its_owner_can_use_a_host(self) -> None:
        with echo("FP32") as predict, closing(HTTPConnection(predict._host._address)) as other:
            other.request("GET", "/v2/models/model")
            self.assertEqual(other.getresponse().status, 401)

    def test_a_forgotten_predictor_ends_its_host(self) -> None:
        Predictor("models/FP32.onnx")

    def test_a_killed_owner_leaves_no_process(self) -> None:
        script = "import tenon_ray; p = tenon_ray.Predictor('encoder'); print(flush=True); input()"
        pipe = subprocess.PIPE
        with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as owner:
            assert owner.stdout is not None
            owner.stdout.readline()
            family = descendants(owner.pid)
            owner.kill()
        self.assertGreaterEqual(len(family), 2, "expected a host and its device")
        expect_gone(family)


if __name__ == "__main__":
    unittest.main(buffer=True)
