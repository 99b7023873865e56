"""Writes ONNX's node tests into FOLDER/node. Run as `write_cases.py FOLDER`."""

import sys
from argparse import Namespace

from onnx.backend.test import cmd_tools
from onnx.backend.test.case import node

# The package ships these cases as code, and its writer is wired to the whole-model ones.
cmd_tools.model_test = node
cmd_tools.generate_data(Namespace(output=sys.argv[1]))
