"""A bit-exact model of the Ascend NPU's quantization numerics.

Names load on first use, so that `ascend-sim --help` need not import NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_sim import ngraph as ngraph
    from ascend_sim import shlo as shlo
    from ascend_sim import testing as testing
    from ascend_sim.base.errors import InvalidArgument as InvalidArgument
    from ascend_sim.base.errors import InvalidFile as InvalidFile
    from ascend_sim.base.threads import set_threads as set_threads
    from ascend_sim.base.threads import thread_count as thread_count
    from ascend_sim.checking.check import check as check
    from ascend_sim.checking.coverage import coverage as coverage
    from ascend_sim.checking.loose import check_op as check_op
    from ascend_sim.checking.set_difference import diff as diff
    from ascend_sim.chips.chip import Chip as Chip
    from ascend_sim.chips.designs import AccumulatorDesign as AccumulatorDesign
    from ascend_sim.chips.profiles import load_chip as load_chip
    from ascend_sim.chips.source_text import chip_constant as chip_constant
    from ascend_sim.fitting.fit import fit as fit
    from ascend_sim.fitting.probe_set import probe as probe
    from ascend_sim.generate import SetWriter as SetWriter
    from ascend_sim.generate import gen as gen
    from ascend_sim.generate import run as run
    from ascend_sim.native.backends import backends as backends
    from ascend_sim.native.library import dpi as dpi
    from ascend_sim.numbers.describe import values as values
    from ascend_sim.numbers.dtypes import dtype as dtype
    from ascend_sim.operators import settled as settled
    from ascend_sim.operators.cast.operator import cast as cast
    from ascend_sim.operators.dequant.operator import ascend_anti_quant_v2 as ascend_anti_quant_v2
    from ascend_sim.operators.dequant.operator import dequant_bias as dequant_bias
    from ascend_sim.operators.dynamic_block_quant.operator import dynamic_block_quant as dynamic_block_quant
    from ascend_sim.operators.dynamic_quant.operator import dynamic_quant as dynamic_quant
    from ascend_sim.operators.dynamic_quant.operator import dynamic_quant_v2 as dynamic_quant_v2
    from ascend_sim.operators.fixpipe.operator import fixpipe as fixpipe
    from ascend_sim.operators.microscaling.operator import anti_mx_quant as anti_mx_quant
    from ascend_sim.operators.microscaling.operator import dynamic_mx_quant as dynamic_mx_quant
    from ascend_sim.operators.mmad.operator import mmad as mmad
    from ascend_sim.operators.mmad_mx.operator import mmad_mx as mmad_mx
    from ascend_sim.operators.quant_batch_matmul.operator import quant_batch_matmul as quant_batch_matmul
    from ascend_sim.operators.quant_conv3d.operator import quant_conv3d as quant_conv3d
    from ascend_sim.operators.static_quant.operator import ascend_quant_v2 as ascend_quant_v2
    from ascend_sim.operators.static_quant.operator import quantize as quantize
    from ascend_sim.operators.trans_quant_param_v2.operator import trans_quant_param_v2 as trans_quant_param_v2
    from ascend_sim.showing import show as show
    from ascend_sim.sweeping.narrowing import compare_sweeps as compare_sweeps
    from ascend_sim.sweeping.running import sweep as sweep
    from ascend_sim.traces.loading import load_trace as load_trace
    from ascend_sim.ttk import ttk_plugin as ttk_plugin
    from ascend_sim.vectors.files import load_tensor as load_tensor
    from ascend_sim.vectors.layout_conversion import from_layout as from_layout
    from ascend_sim.vectors.layout_conversion import to_layout as to_layout
    from ascend_sim.vectors.reader import open_set as open_set

_SUBMODULES = ("ngraph", "shlo", "testing")
_NAMES_BY_MODULE = {
    "base.errors": ("InvalidArgument", "InvalidFile"),
    "base.threads": ("set_threads", "thread_count"),
    "checking.check": ("check",),
    "checking.coverage": ("coverage",),
    "checking.loose": ("check_op",),
    "checking.set_difference": ("diff",),
    "chips.chip": ("Chip",),
    "chips.designs": ("AccumulatorDesign",),
    "chips.profiles": ("load_chip",),
    "chips.source_text": ("chip_constant",),
    "fitting.fit": ("fit",),
    "fitting.probe_set": ("probe",),
    "generate": ("SetWriter", "gen", "run"),
    "native.backends": ("backends",),
    "native.library": ("dpi",),
    "numbers.describe": ("values",),
    "numbers.dtypes": ("dtype",),
    "operators": ("settled",),
    "operators.cast.operator": ("cast",),
    "operators.dynamic_block_quant.operator": ("dynamic_block_quant",),
    "operators.fixpipe.operator": ("fixpipe",),
    "operators.mmad.operator": ("mmad",),
    "operators.quant_conv3d.operator": ("quant_conv3d",),
    "operators.trans_quant_param_v2.operator": ("trans_quant_param_v2",),
    "operators.dynamic_quant.operator": ("dynamic_quant", "dynamic_quant_v2"),
    "operators.static_quant.operator": ("ascend_quant_v2", "quantize"),
    "operators.dequant.operator": ("ascend_anti_quant_v2", "dequant_bias"),
    "operators.microscaling.operator": ("anti_mx_quant", "dynamic_mx_quant"),
    "operators.mmad_mx.operator": ("mmad_mx",),
    "operators.quant_batch_matmul.operator": ("quant_batch_matmul",),
    "showing": ("show",),
    "sweeping.narrowing": ("compare_sweeps",),
    "sweeping.running": ("sweep",),
    "traces.loading": ("load_trace",),
    "ttk": ("ttk_plugin",),
    "vectors.files": ("load_tensor",),
    "vectors.layout_conversion": ("from_layout", "to_layout"),
    "vectors.reader": ("open_set",),
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted([*_SUBMODULES, *_MODULE_OF])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
