"""Makes a model's ONNX files. Run as `export.py NAME FOLDER`, so that PyTorch's memory is freed.

FOLDER gets NAME.onnx, NAME.dynamo.onnx with its external data if both of PyTorch's exporters are
used, and weights.txt, which says where the weights came from.
"""

import shutil
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from models import MINILM, MODELS, Converted, Download, Fitted, Model, OneNode, Stepping


def download(source: Download, path: Path) -> str:
    shutil.copyfile(hf_hub_download(source.repo, source.path), path)
    return f"hf://{source.repo}/{source.path}"


def converted(source: Converted, path: Path) -> str:
    note = ""
    if source.path:
        try:
            return download(Download(MINILM, source.path), path)
        except OSError:
            note = f" ({source.path} could not be fetched)"
    import convert

    getattr(convert, source.function)(Path(hf_hub_download(MINILM, "onnx/model.onnx")), path)
    return f"hf://{MINILM}/onnx/model.onnx, converted with ONNX Runtime's tools{note}"


def make(model: Model, path: Path) -> str:
    """Writes the files, and returns where the weights came from. Imports are slow, so they wait."""
    match source := model.source:
        case Download():
            return download(source, path)
        case Converted():
            return converted(source, path)
        case Fitted():
            import tabular

            tabular.export(source.estimator, source.maps, path)
            return "fitted to seeded random data"
        case Stepping():
            import recurrent

            return str(getattr(recurrent, source.function)(path))
        case OneNode():
            import onnx

            graph = "g (float[n] x) => (float[n] y) { y = Relu(x) }"
            header = '<ir_version: 8, opset_import: ["": 17]>'
            onnx.save(onnx.parser.parse_model(header + graph), path)
            return "no weights"
        case _:
            import pytorch

            network, weights = pytorch.load(source, model.interface)
            pytorch.export(network, model, path)
            return weights


def main(name: str, folder: Path) -> None:
    (folder / "weights.txt").write_text(make(MODELS[name], folder / f"{name}.onnx"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
