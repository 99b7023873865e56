"""Writes what transformers and sentence-transformers answer, for reference_test.go.

Usage: main.py FOLDER [GROUP...]
"""

import importlib
import sys
from pathlib import Path

import torch
import transformers

GROUPS = ["hub", "encoders", "decoders", "ggufs", "exports", "chats", "speech"]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_grad_enabled(False)
folder = Path(sys.argv[1]).resolve()
folder.mkdir(parents=True, exist_ok=True)
for group in sys.argv[2:] or GROUPS:
    importlib.import_module(group).write(folder)
