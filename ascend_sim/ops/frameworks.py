"""What the SHLO and nGraph operators share."""

from ascend_sim.ops.arguments import as_choice
from ascend_sim.ops.operator import Attrs

UNDEFINED_HELP = {"on_undefined": "raise, or x86 for what g++ -O2 gives where the source has undefined behaviour"}


def wants_x86(attrs: Attrs) -> bool:
    return as_choice("on_undefined", attrs["on_undefined"], ("raise", "x86")) == "x86"


def undefined_attribute(x86: bool) -> Attrs:
    """The default is left out, so that a manifest holds only the framework's own attributes."""
    return {"on_undefined": "x86"} if x86 else {}
