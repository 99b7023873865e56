"""Writes Optimum's three forms of a Llama. Usage: optimum_export.py CHECKPOINT FOLDER"""

import sys
from pathlib import Path

from optimum.exporters.onnx import export
from optimum.exporters.onnx.model_configs import LlamaOnnxConfig
from optimum.onnx import merge_decoders
from transformers import LlamaForCausalLM

model, folder = LlamaForCausalLM.from_pretrained(sys.argv[1]), Path(sys.argv[2])


def exported(name, gives_past, takes_past):
    config = LlamaOnnxConfig(
        model.config, "text-generation", use_past=gives_past, use_past_in_inputs=takes_past
    )
    export(model, config, folder / name, disable_dynamic_axes_fix=True)
    return folder / name


exported("optimum-plain/model.onnx", False, False)
first = exported("optimum-merged/decoder_model.onnx", True, False)
later = exported("optimum-past/onnx/model.onnx", True, True)
merge_decoders(first, later, save_path=first.with_name("decoder_model_merged.onnx"))
