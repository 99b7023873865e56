"""Runs the Containerfile's command line, and the KServe runtime's, with no container engine.

The argument is a folder that image-root has filled. Run this as root, in new mount, network and
process namespaces.
"""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parent.parent
MODEL = CHECKOUT / "examples/digits/digits.onnx"
STEPS = (CHECKOUT / "Containerfile").read_text().rpartition("FROM scratch\n")[2]
IMAGE = dict(line.split(" ", 1) for line in STEPS.splitlines())


def system(*command: str | Path) -> None:
    subprocess.run(command, check=True)


@contextmanager
def container(root: Path, arguments: list[str], files: list[str]) -> Iterator[None]:
    """Starts the entry point as the image's user, with copies of the model mounted read-only."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for file in files:
            Path(folder, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(MODEL, Path(folder, file))
        system("mount", "--bind", "--read-only", folder, root / "mnt/models")
        environment = dict(pair.split("=") for pair in IMAGE["ENV"].split())
        enter = [str(shutil.which("chroot")), f"--userspec={IMAGE['USER']}", "--groups=", str(root)]
        command = [*enter, *json.loads(IMAGE["ENTRYPOINT"]), *arguments]
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as tenon:
            assert tenon.stderr is not None
            try:
                log = tenon.stderr.readline()
                while "msg=serving" not in log and (line := tenon.stderr.readline()):
                    log += line
                assert "msg=serving http=[::]:8080 grpc=[::]:9000" in log, log
                assert Path(f"/proc/{tenon.pid}").stat().st_uid != 0, "it runs as root"
                yield
            finally:
                tenon.terminate()
                tenon.communicate()
        assert tenon.returncode == 0, f"SIGTERM gave the status {tenon.returncode}"
        system("umount", root / "mnt/models")


def request(port: int, path: str, body: object = None) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
        response = connection.getresponse()
        reply = response.read()
    assert response.status == 200, f"{path}: {response.status} {reply!r}"
    return reply


def expect_a_three(model: str) -> None:
    config = tomllib.loads((CHECKOUT / "config.toml").read_text())
    data = config["models"]["digits"]["sample"]["image"]
    image = {"name": "image", "datatype": "FP32", "shape": [1, 12, 12], "data": data}
    reply = json.loads(request(8080, f"/v2/models/{model}/infer", {"inputs": [image]}))
    assert reply["outputs"][0]["data"][3] > 0.99, reply


def main(root: Path) -> None:
    system("ip", "link", "set", "lo", "up")
    # What an engine adds to an image.
    (root / "proc").mkdir()
    (root / "dev").mkdir()
    (root / "dev/null").touch()
    system("mount", "--bind", root, root)
    system("mount", "--bind", "/dev/null", root / "dev/null")
    system("mount", "-t", "proc", "proc", root / "proc")
    with container(root, json.loads(IMAGE["CMD"]), ["flat.onnx", "triton/7/model.onnx"]):
        expect_a_three("flat")
        expect_a_three("triton/versions/7")

    runtime = yaml.safe_load((CHECKOUT / "deploy/kserve/runtime.yaml").read_text())["spec"]
    (pod,) = runtime["containers"]
    system("mount", "-o", "remount,bind,ro", root)
    for volume in pod["volumeMounts"]:
        system("mount", "-t", "tmpfs", "tmpfs", f"{root}{volume['mountPath']}")
    with container(root, [a.replace("{{.Name}}", "reader") for a in pod["args"]], [MODEL.name]):
        expect_a_three("reader")
        for probe in "startupProbe", "readinessProbe":
            request(**pod[probe]["httpGet"])
        for served in pod["livenessProbe"]["tcpSocket"]["port"], 9000:  # Knative may pick either
            socket.create_connection(("127.0.0.1", served)).close()
        port, path = (runtime["annotations"][f"prometheus.kserve.io/{k}"] for k in ("port", "path"))
        assert b"tenon_ready 1" in request(int(port), path)
    print("the image's and the runtime's command lines serve a mounted folder")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
