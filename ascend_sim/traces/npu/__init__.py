"""Each torch_npu function that has a model, as a call of an operator. Nothing here imports torch.

After the chip, each mapping has torch_npu's signature. The adapter, the recorder, msprobe's reader and the probe script
all go through these, so they agree on what a call means.
"""

from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.traces.npu import casts, cube, vector

FUNCTIONS = {each.mapping.__name__: each for each in (*vector.FUNCTIONS, *cube.FUNCTIONS, *casts.FUNCTIONS)}
FUNCTIONS["_npu_dtype_cast"] = FUNCTIONS["npu_dtype_cast"]


def soc_versions(chip: Chip) -> tuple[int, ...]:
    """What `get_soc_version` may say on this chip."""
    return (260,) if is_arch35(chip) else (*range(220, 226), *range(250, 257))
