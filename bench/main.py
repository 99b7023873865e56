"""Compares Tenon's answers and speed with other runtimes'. With no command it does both."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import cache
import report
import tenon
from agree import agree
from cases import CASES, GROUPS
from generate import TYPES, generate, llama_cpp_version
from models import MODELS
from peers import PEERS, held_to_avx2
from process import BenchError, progress
from speed import CHECKS, Options, speed
from text import time_text


def one_of(names: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in names:
            raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(names)}")
        return text

    return parse


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def counts(text: str) -> list[int]:
    return [count(part) for part in text.split(",")]


def words(text: str) -> list[str]:
    return list(dict.fromkeys(text.split(",")))


def new_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in an existing folder")
    return path


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    commands = root.add_subparsers(dest="command", required=True)
    fetching = commands.add_parser("fetch", help="only fetch or export the models")
    agreeing = commands.add_parser("agree", help="compare answers with ONNX Runtime's")
    timing = commands.add_parser("speed", help="time the runtimes in turns")
    texts = commands.add_parser("text", help="time MiniLM from text to vectors")

    for command in (fetching, agreeing):
        command.add_argument(
            "names", nargs="*", metavar="NAME", type=one_of(MODELS), help=", ".join(MODELS)
        )
    for command in (agreeing, timing):
        command.add_argument("--tier", help="hold Tenon to one tier of kernels, such as avx2")
    targets = dict.fromkeys([*GROUPS, *CASES, *CHECKS, *(case.model for case in CASES.values())])
    timing.add_argument(
        "names", nargs="*", metavar="CASE", type=one_of(targets), help=", ".join(targets)
    )
    for command in (timing, texts):
        command.add_argument("--threads", type=counts, default="1,2", help="default: %(default)s")
        command.add_argument("--rounds", type=count, default=3, help="default: %(default)s")
    timing.add_argument(
        "--peers",
        type=words,
        default=",".join(PEERS),
        help="runtimes, or commits of Tenon; default: %(default)s",
    )
    timing.add_argument("--json", type=new_file, metavar="FILE", help="also write every turn here")
    timing.add_argument(
        "--page", type=new_file, metavar="FILE", help="also put the figures and their chart here"
    )

    writing = commands.add_parser("generate", help="time a language model beside llama.cpp")
    writing.add_argument(
        "names", nargs="*", metavar="TYPE", type=one_of(TYPES), help=", ".join(TYPES)
    )
    writing.add_argument("--threads", type=count, default=2, help="default: %(default)s")
    writing.add_argument("--rounds", type=count, default=3, help="default: %(default)s")
    return root


def chosen(names: list[str]) -> list[str]:
    """Returns the cases and checks that some names stand for. No name stands for all."""
    if not names:
        if llama_cpp_version():
            return [*CASES, *CHECKS]
        progress("perplexity is left out: `bench/run speed perplexity` says what it needs")
        return [name for name in [*CASES, *CHECKS] if name != "perplexity"]
    wanted = {member for name in names for member in GROUPS.get(name, [name])}
    cases = [name for name, case in CASES.items() if name in wanted or case.model in wanted]
    return cases + [name for name in CHECKS if name in wanted]


def execute(args: argparse.Namespace) -> bool:
    if args.command == "text":
        with tempfile.TemporaryDirectory(prefix="tenon-bench-") as folder:
            return time_text(args.threads, args.rounds, Path(folder))
    names = args.names or list(MODELS)
    if args.command == "fetch":
        for name in names:
            print(*cache.files(name), sep="\n")
        return True
    with tempfile.TemporaryDirectory(prefix="tenon-bench-") as folder:
        scratch = Path(folder)
        if args.command == "generate":
            return generate(args.names or list(TYPES), args.threads, args.rounds, scratch)
        built = tenon.build(scratch, args.tier)
        if args.command == "agree":
            return agree(built, [n for n in names if MODELS[n].interface.checked], scratch)
        peers = [PEERS[name] for name in args.peers if name in PEERS]
        if args.tier == "avx2" and report.has_avx512():
            peers = held_to_avx2(peers, scratch)
        commits = [tenon.build_commit(n, scratch, args.tier) for n in args.peers if n not in PEERS]
        options = Options([*peers, *commits], args.threads, args.rounds, args.json, args.page)
        return speed(built, chosen(args.names), options, scratch)


def main() -> int:
    commands = [sys.argv[1:]] if sys.argv[1:] else [["agree"], ["speed"]]
    try:
        passed = [execute(parser().parse_args(command)) for command in commands]
    except BenchError as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
