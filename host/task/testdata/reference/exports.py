"""A seeded decoder as Optimum and ONNX Runtime GenAI's builder export it."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import decoders
import transformers as tf
from seeded import save, tokenizer


def genai(source, path):
    arguments = ["builder", "-i", source, "-o", path, "-p", "fp32", "-e", "cpu", "-c", path]
    import onnxruntime_genai.models

    (builder,) = onnxruntime_genai.models.__path__
    with patch("sys.argv", list(map(str, arguments))), patch("sys.path", [builder, *sys.path]):
        runpy.run_path(f"{builder}/builder.py", run_name="__main__")


def optimum(source, folder):
    """It needs an older transformers, which TENON_OPTIMUM has."""
    script = Path(__file__).with_name("optimum_export.py")
    environment = os.environ | {"PYTHONPATH": os.environ["TENON_OPTIMUM"]}
    command = [sys.executable, "-B", "-W", "ignore", script, source, folder]
    subprocess.run(command, env=environment, check=True)


def write(folder):
    config = decoders.TEXT | {"hidden_size": 64, "max_position_embeddings": 1024}
    source = save(folder, "to-export", tf.LlamaForCausalLM, tokenizer(), **config)
    genai(source, folder / "genai")
    optimum(source, folder)
    for name in ["genai", "optimum-plain", "optimum-past", "optimum-merged"]:
        if name != "genai":
            weights = shutil.ignore_patterns("*.safetensors")
            shutil.copytree(source, folder / name, ignore=weights, dirs_exist_ok=True)
        # The longest prompt is read in two slices.
        decoders.logits(folder, name, source, lengths=(1, 33, 600), Target=str(folder / name))
