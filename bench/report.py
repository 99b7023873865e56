"""Markdown tables, and the setting that their figures belong to."""

import importlib.metadata
import platform
import re
from pathlib import Path

import cache
from peers import Peer
from process import capture
from tenon import Tenon, version


def row(*cells: str) -> None:
    plain = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    print("|", " | ".join(plain), "|", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def cpu_name() -> str:
    if platform.system() == "Darwin":
        return capture("sysctl", "-n", "machdep.cpu.brand_string").strip()
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if not {"model name", "cpu family", "model", "flags"} <= info.keys():
        return platform.processor() or platform.machine()
    # Virtual machines often give only a brand, so add what tells the generations apart.
    simd = "with" if "avx512f" in info["flags"].split() else "no"
    return (
        f"{info['model name']} (family {info['cpu family']}, model {info['model']}, {simd} AVX-512)"
    )


def has_avx512() -> bool:
    return "with AVX-512" in cpu_name()


def setting(tenon: Tenon, peers: list[Peer], names: list[str]) -> dict[str, str]:
    """Describes the CPU, the runtimes' versions and the models' weights."""
    tier = f", held to the {tenon.tier} tier" if tenon.tier else ""
    held = {peer.name: ", held to AVX2" if peer.mask else "" for peer in peers}
    return {
        "CPU": cpu_name(),
        tenon.name: version() + tier,
        **{peer.name: importlib.metadata.version(peer.package) + held[peer.name] for peer in peers},
        **{name: cache.weights(name) for name in names},
    }


def footer(facts: dict[str, str]) -> None:
    print("", *(f"- {key}: {value}" for key, value in facts.items()), "", sep="\n", flush=True)
