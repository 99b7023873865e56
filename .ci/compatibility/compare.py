"""Fails if a name that the release's docs show has gone.

Run it in the release's folder as `compare.py OLD NEW`. Each argument is a folder with a build of
`tenon` and its api.txt. Both are asked the same questions, and every fact that holds of the old
one must hold of the new.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import grpc

# Facts that were given up on purpose. CHANGELOG.md has the upgrade step for each.
BROKEN: set[str] = set()

PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SHOWN = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`\n]+`", MANUAL, re.DOTALL))))

MODEL = "/v2/models/digits"
IMAGE = {"name": "image", "datatype": "FP32", "shape": [1, 12, 12], "data": [0] * 144}
GETS = [
    *("/", "/v2", "/v2/health/live", "/v2/health/ready", "/v2/models/stats"),
    *(MODEL + v + end for v in ("", "/versions/1") for end in ("", "/ready", "/config", "/stats")),
    "/v2/systemsharedmemory/status",
]
POSTS: dict[str, object] = {
    f"{MODEL}/infer": {"inputs": [IMAGE]},
    f"{MODEL}/versions/1/infer": {"inputs": [IMAGE]},
    "/v2/repository/index": {},
    "/v2/repository/models/digits/unload": {},
    "/v2/repository/models/digits/load": {},
    "/v2/systemsharedmemory/unregister": {},
    "/v2/systemsharedmemory/region/none/register": {},
    "/v2/systemsharedmemory/region/none/unregister": {},
}
SERVICES = {
    "inference.GRPCInferenceService": "host/serve/internal/inferencepb/inference.proto",
    "tenon.v1.Tenon": "host/wire/tenon.proto",
}


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def go_names(build: Path) -> Iterator[str]:
    """Yields the lines of api.txt whose name, such as Model.Run, is made of words in the docs."""
    for line in (build / "api.txt").read_text().splitlines():
        if SHOWN.issuperset(line.split()[0].split(".")[1:]):
            yield line


def flags(build: Path, *command: str) -> Iterator[str]:
    usage = output(build / "tenon", *command, "--help")
    for names in re.findall(r"^ +((?:-\w, )?--[\w-]+)", usage, re.MULTILINE):
        yield from (" ".join(["tenon", *command, name]) for name in names.split(", "))
    for line in usage.partition("Available Commands:\n")[2].partition("\n\n")[0].splitlines():
        yield from flags(build, *command, line.split()[0])


def configs(build: Path) -> Iterator[str]:
    """Yields the configs that a build reads. Some in the docs are fragments, which neither does."""

    inspect = (build / "tenon", "inspect", "examples/digits/digits.onnx", "-c")

    def reads(config: Path) -> bool:
        return subprocess.run([*inspect, config], capture_output=True, check=False).returncode == 0

    output(*inspect, Path(__file__).with_name("every-key.toml"))
    yield from (str(config) for config in Path().glob("**/config.toml") if reads(config))
    for text in re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL):
        Path("example.toml").write_text(text)
        if reads(Path("example.toml")):
            yield text


def keys(prefix: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            yield from keys(f"{prefix}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from keys(prefix, item)


def json_keys(build: Path) -> Iterator[str]:
    for command in (["plan"], ["bench", "--runs", "1", "--profile"]):
        yield from keys(command[0], json.loads(output(build / "tenon", *command, "--json")))


def ask(address: str, path: str) -> tuple[int, str]:
    with closing(HTTPConnection(address)) as connection:
        if path in POSTS:
            connection.request("POST", path, json.dumps(POSTS[path]))
        else:
            connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def http_routes(address: str) -> Iterator[str]:
    for path in [*GETS, *POSTS]:
        status, body = ask(address, path)
        yield f"{path} answers {status}"
        if body.startswith(("{", "[")):
            yield from keys(path, json.loads(body))
    yield from re.findall(r"^# TYPE (tenon_.*)", ask(address, "/metrics")[1], re.MULTILINE)


def grpc_calls(address: str) -> Iterator[str]:
    """Yields the calls that exist. Each is sent an empty message, which it may refuse."""
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        for service, proto in SERVICES.items():
            for call in re.findall(r"^ *rpc (\w+)", Path(proto).read_text(), re.MULTILINE):
                replies = channel.stream_stream(f"/{service}/{call}")(iter([b""]))
                with suppress(grpc.RpcError):
                    list(replies)
                if replies.code() != grpc.StatusCode.UNIMPLEMENTED:
                    yield f"{service}/{call}"


def routes(build: Path) -> Iterator[str]:
    Path("serve.toml").write_text("[serve]\nallow_changes = true\nshared_memory = true")
    command = (build / "tenon", "serve", "examples/digits", "-c=serve.toml", "--http=0", "--grpc=0")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                if addresses := re.search(r"msg=serving http=(\S+) grpc=(\S+)", line):
                    yield from http_routes(addresses[1])
                    yield from grpc_calls(addresses[2])
                    return
                print(line, end="")
        finally:
            server.terminate()


def main(old: Path, new: Path) -> bool:
    passed = True
    for facts in (go_names, flags, configs, json_keys, routes):
        before = set(facts(old))
        lost = before - set(facts(new)) - BROKEN
        print(f"{facts.__name__}: {len(lost)} of {len(before)} lost", *sorted(lost), sep="\n  ")
        passed = passed and bool(before) and not lost
    return passed


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]), Path(sys.argv[2])) else 1)
