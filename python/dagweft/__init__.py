"""Checks, draws, compiles and trains neural networks on the CPU. See docs/python.md."""

import dagweft.ops as ops
from dagweft._building import Block, Expression, block
from dagweft._calls import call
from dagweft._core import version as __version__
from dagweft._messages import Diagnostic, Error, ModelWarning
from dagweft._model import Model, check
from dagweft._starter import Verdict, init
from dagweft._tensor import Tensor
from dagweft.ops import *  # noqa: F403

__all__ = [
    "Block",
    "Diagnostic",
    "Error",
    "Expression",
    "Model",
    "ModelWarning",
    "Tensor",
    "Verdict",
    "__version__",
    "block",
    "call",
    "check",
    "init",
    "ops",
]
__all__ += ops.__all__
