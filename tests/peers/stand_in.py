"""The modules of examples/npu, which import one another as a user's script would."""

import importlib
import sys

from tests.commands import REPOSITORY

sys.path.append(str(REPOSITORY / "examples" / "npu"))
kernels, torch_npu, transformer = map(importlib.import_module, ("kernels", "torch_npu", "transformer"))
