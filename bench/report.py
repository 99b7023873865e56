"""Markdown tables, and the setting that their figures belong to."""

import platform
import re
from pathlib import Path

import cache
from process import capture
from runtime import Runtime

# By family and model, since a virtual machine often gives only the brand.
GENERATIONS = {
    "25/1": "AMD Zen 3",
    "25/17": "AMD Zen 4",
    "26/2": "AMD Zen 5",
    "6/106": "Intel Ice Lake",
    "6/143": "Intel Sapphire Rapids",
}


def row(*cells: str) -> None:
    plain = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    print("|", " | ".join(plain), "|", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def cpu_facts() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    return dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))


def cpu_name() -> str:
    if platform.system() == "Darwin":
        return capture("sysctl", "-n", "machdep.cpu.brand_string").strip()
    facts = cpu_facts()
    if "model name" not in facts:
        return platform.processor() or platform.machine()
    family, model = facts.get("cpu family"), facts.get("model")
    unlisted = f"{facts['model name']} (family {family}, model {model})"
    return GENERATIONS.get(f"{family}/{model}", unlisted)


def has_flag(flag: str) -> bool:
    return flag in cpu_facts().get("flags", "").split()


def has_avx512() -> bool:
    return has_flag("avx512f")


def setting(runtimes: list[Runtime], models: list[str]) -> dict[str, str]:
    """Describes the CPU, the runtimes' versions and the models' weights."""
    return {
        "CPU": cpu_name(),
        **{runtime.name: runtime.version() for runtime in runtimes},
        **{name: cache.weights(name) for name in models},
    }


def footer(facts: dict[str, str]) -> None:
    print("", *(f"- {key}: {value}" for key, value in facts.items()), "", sep="\n", flush=True)
