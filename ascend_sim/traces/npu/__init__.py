"""Each torch_npu function that has a model, as a call of an operator. Nothing here imports torch.

After the chip, each mapping has torch_npu's signature. The adapter, the recorder, msprobe's reader and the probe script
all go through these, so they agree on what a call means.
"""

from ascend_sim.traces.npu import casts, cube, vector

FUNCTIONS = {each.mapping.__name__: each for each in (*vector.FUNCTIONS, *cube.FUNCTIONS, *casts.FUNCTIONS)}
FUNCTIONS["_npu_dtype_cast"] = FUNCTIONS["npu_dtype_cast"]
