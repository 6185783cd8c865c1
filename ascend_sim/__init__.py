"""A bit-exact model of the Ascend NPU's quantization numerics.

Names load on first use, so that `ascend-sim --help` need not import NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_sim import ngraph as ngraph
    from ascend_sim import shlo as shlo
    from ascend_sim import testing as testing
    from ascend_sim.c_library import dpi as dpi
    from ascend_sim.chip_source import chip_constant as chip_constant
    from ascend_sim.chips import Chip as Chip
    from ascend_sim.dtypes import dtype as dtype
    from ascend_sim.errors import InvalidArgument as InvalidArgument
    from ascend_sim.errors import InvalidFile as InvalidFile
    from ascend_sim.generate import gen as gen
    from ascend_sim.generate import run as run
    from ascend_sim.lookup import show as show
    from ascend_sim.ops import backends as backends
    from ascend_sim.ops import cast as cast
    from ascend_sim.ops import dynamic_block_quant as dynamic_block_quant
    from ascend_sim.ops import fixpipe as fixpipe
    from ascend_sim.ops import mmad as mmad
    from ascend_sim.ops import quant_conv3d as quant_conv3d
    from ascend_sim.ops import trans_quant_param_v2 as trans_quant_param_v2
    from ascend_sim.ops import values as values
    from ascend_sim.profiles import load_chip as load_chip
    from ascend_sim.questions import AccumulatorDesign as AccumulatorDesign
    from ascend_sim.settling import settled as settled
    from ascend_sim.threads import set_threads as set_threads
    from ascend_sim.threads import thread_count as thread_count
    from ascend_sim.ttk import ttk_plugin as ttk_plugin
    from ascend_sim.vectors.files import load_tensor as load_tensor
    from ascend_sim.vectors.layout_conversion import from_layout as from_layout
    from ascend_sim.vectors.layout_conversion import to_layout as to_layout
    from ascend_sim.vectors.reader import open_set as open_set
    from ascend_sim.verify.checking import check as check
    from ascend_sim.verify.fitting.fit import fit as fit
    from ascend_sim.verify.fitting.probe_set import probe as probe
    from ascend_sim.verify.loose import check_op as check_op
    from ascend_sim.verify.measuring import coverage as coverage
    from ascend_sim.verify.sweeping.narrowing import compare_sweeps as compare_sweeps
    from ascend_sim.verify.sweeping.running import sweep as sweep

_SUBMODULES = ("ngraph", "shlo", "testing")
_NAMES_BY_MODULE = {
    "c_library": ("dpi",),
    "chip_source": ("chip_constant",),
    "chips": ("Chip",),
    "dtypes": ("dtype",),
    "errors": ("InvalidArgument", "InvalidFile"),
    "generate": ("gen", "run"),
    "lookup": ("show",),
    "ops": (
        *("cast", "trans_quant_param_v2", "dynamic_block_quant", "mmad", "fixpipe", "quant_conv3d"),
        *("backends", "values"),
    ),
    "profiles": ("load_chip",),
    "questions": ("AccumulatorDesign",),
    "settling": ("settled",),
    "threads": ("set_threads", "thread_count"),
    "ttk": ("ttk_plugin",),
    "vectors.files": ("load_tensor",),
    "vectors.layout_conversion": ("from_layout", "to_layout"),
    "vectors.reader": ("open_set",),
    "verify.checking": ("check",),
    "verify.loose": ("check_op",),
    "verify.measuring": ("coverage",),
    "verify.fitting.fit": ("fit",),
    "verify.fitting.probe_set": ("probe",),
    "verify.sweeping.narrowing": ("compare_sweeps",),
    "verify.sweeping.running": ("sweep",),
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
