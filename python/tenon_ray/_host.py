"""A `tenon serve` process that ends with this one."""

import contextlib
import http.client
import json
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from ._errors import HostDiedError, TenonError

NAME = "model"
_SERVING = re.compile(r"msg=serving http=(\S+)")
_GRACE_SECONDS = 5


class Host:
    """Serves one target on a free loopback port, behind a token that keeps other users out."""

    def __init__(self, executable: str, target: str, flags: Sequence[str]) -> None:
        found = shutil.which(executable)
        if found is None:
            raise TenonError(f"{executable} is not a program on this node: install it on each")
        token = secrets.token_hex()
        self._credentials = {"Authorization": f"Bearer {token}"}
        with tempfile.TemporaryDirectory() as folder:
            token_file = Path(folder, "token")
            token_file.write_text(token)
            self._start(found, target, [f"--token-file={token_file}", *flags])

    def _start(self, executable: str, target: str, flags: Sequence[str]) -> None:
        # Only this process holds the other end of stdin, so even SIGKILL leaves no orphan.
        private = ["--http=127.0.0.1:0", "--grpc=off", "--exit-with-stdin", "--quiet"]
        process = subprocess.Popen(
            [executable, "serve", *private, *flags, f"{NAME}={target}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self._process = process
        self.close = weakref.finalize(self, _stop, process)
        assert process.stderr is not None
        log = []
        for line in process.stderr:
            if serving := _SERVING.search(line):
                self._address = serving[1]
                threading.Thread(target=_forward, args=[process.stderr], daemon=True).start()
                return
            log.append(line)
        self.close()
        process.stderr.close()
        raise TenonError("".join(log).strip() or f"tenon ended with status {process.returncode}")

    def request(
        self, route: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[http.client.HTTPMessage, bytes]:
        """Gets a route, or posts a body to it."""
        if (status := self._process.poll()) is not None:  # its port may be another's by now
            raise HostDiedError(f"the host ended with status {status}")
        method = "GET" if body is None else "POST"
        headers = {**self._credentials, **(headers or {})}
        with contextlib.closing(http.client.HTTPConnection(self._address)) as connection:
            try:
                # A host that refuses a large body stops reading it, but still says why.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, route, body, headers)
                response = connection.getresponse()
                reply = response.read()
            except (OSError, http.client.HTTPException) as error:
                raise HostDiedError(f"the host did not answer: {error!r}") from error
        if response.status == http.HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise TenonError(f"{_reason(reply)}: lower batch_size, or raise the config's limit")
        if response.status != http.HTTPStatus.OK:
            raise TenonError(_reason(reply))
        return response.headers, reply


def _reason(reply: bytes) -> str:
    try:
        return str(json.loads(reply)["error"])
    except ValueError:
        return reply.decode(errors="replace").strip()


def _forward(log: IO[str]) -> None:
    """Passes the host's log on to Ray's. A pipe that nobody read would block the host."""
    with log:
        for line in log:
            sys.stderr.write(line)


def _stop(process: subprocess.Popen[str]) -> None:
    assert process.stdin is not None
    process.stdin.close()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
