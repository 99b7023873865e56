"""ONNX Runtime's own conversions of a float32 model, which is how published files are made."""

from pathlib import Path

import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.onnx_model import OnnxModel


def four_bits(original: Path, path: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(original), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def float16(original: Path, path: Path) -> None:
    model = OnnxModel(onnx.load(original))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(path))


def fused(original: Path, path: Path) -> None:
    """Rewrites a BERT with the operators of com.microsoft, as Optimum does."""
    optimizer.optimize_model(str(original), "bert", opt_level=0).save_model_to_file(str(path))
