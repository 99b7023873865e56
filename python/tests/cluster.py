"""Runs the plan `embed` on two nodes, with an actor killed midway, and compares with one host."""

import itertools
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from processes import descendants, expect_gone
from ray.cluster_utils import Cluster

from tenon_ray import Predictor

Batch = Mapping[str, NDArray[Any]]

# A multiple of the plan's micro_batch, so that both sides pad alike and agree bit for bit.
BATCH = 80
WORDS = [
    "old young tall quiet busy clever tired happy careful brave".split(),  # noqa: SIM905
    "farmers sailors doctors children artists judges pilots cooks miners poets".split(),  # noqa: SIM905
    "build sell paint carry find lose clean draw count repair".split(),  # noqa: SIM905
    "boats chairs clocks bridges lamps doors wheels baskets tables café木".split(),  # noqa: SIM905
]


class Mortal(Predictor):
    """Notes who ran each row. The first actor to meet the fatal row is killed with its results."""

    def __init__(self, fatal_row: int, will: Path, config: Path) -> None:
        super().__init__("embed", config=config, inputs={"text": "sentence"})
        self.fatal_row, self.will = fatal_row, will

    def __call__(self, batch: Batch) -> dict[str, NDArray[Any]]:
        result = super().__call__(batch)
        if self.fatal_row in batch["row"] and not self.will.exists():
            self.will.write_text(json.dumps(list(descendants(os.getpid()))))
            os.kill(os.getpid(), signal.SIGKILL)
        node = ray.get_runtime_context().get_node_id()
        return result | {"node": np.full(len(batch["row"]), node)}


def on_one_host(sentences: list[str], scratch: Path) -> NDArray[Any]:
    source, result = scratch / "text.npy", scratch / "embedding.npy"
    np.save(source, np.array(sentences))
    subprocess.run(["tenon", "run", "embed", "-i", source, "-o", result], check=True)
    return np.asarray(np.load(result))


def on_two_nodes(sentences: list[str], will: Path) -> list[dict[str, Any]]:
    cluster = Cluster(enable_token_auth=False)
    try:
        for _ in range(2):
            cluster.add_node(num_cpus=1, include_dashboard=False, no_monitor=True)
        ray.init(address=cluster.address)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.wait_for_min_actors_s = 300  # so that both nodes get work
        rows = [{"row": row, "sentence": sentence} for row, sentence in enumerate(sentences)]
        dataset = ray.data.from_items(rows, override_num_blocks=len(rows) // BATCH).map_batches(
            Mortal,
            fn_constructor_args=[len(rows) // 2, will, Path("config.toml").resolve()],
            batch_size=BATCH,
            num_cpus=1,
            compute=ray.data.ActorPoolStrategy(size=2),
        )
        results = sorted(dataset.take_all(), key=lambda result: result["row"])
        orphans = set(json.loads(will.read_text()))
        assert len(orphans) >= 4, f"expected a host, a device and two sandboxes, got {orphans}"
        expect_gone(orphans)
        return results
    finally:
        ray.shutdown()
        cluster.shutdown()


def main(count: int, scratch: Path) -> None:
    sentences = [" ".join(words) for words in itertools.islice(itertools.product(*WORDS), count)]
    assert len(sentences) == count and count % BATCH == 0, f"expected {BATCH} x N, up to 10000"
    results = on_two_nodes(sentences, scratch / "will.json")
    assert [result["sentence"] for result in results] == sentences, "rows were lost or repeated"
    assert len({result["node"] for result in results}) == 2, "one node did all the work"
    vectors = np.stack([result["embedding"] for result in results])
    assert len(np.unique(vectors, axis=0)) == count, "different sentences have the same vector"
    np.testing.assert_array_equal(vectors, on_one_host(sentences, scratch), strict=True)
    print(f"{count} vectors from two nodes equal one host's; the killed actor left no process")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
