"""The convolution, as the screen of its mask sees it."""

import numpy as np

from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.fixpipe.model import scale_and_narrow
from ascend_sim.datapath.forked import Forked
from ascend_sim.datapath.paths import Forking
from ascend_sim.numbers.dtypes import Array
from ascend_sim.operators.mmad.screening import Screened, fixpipe_scaling
from ascend_sim.operators.quant_conv3d.geometry import ConvPlan
from ascend_sim.operators.quant_conv3d.model import Convolution, convolve


def screened(dp: Forking, plan: ConvPlan, x: Array, filter: Array, words: Array | None, bias: Array | None) -> Screened:
    """In NCDHW order. With no words, the accumulator."""
    if plan.operand.is_float:
        sums = candidates(dp, Convolution.of(plan, x, filter, bias))
    else:
        sums = Forked.of(convolve(dp, plan, x, filter, bias))
    if words is None:
        return Screened.of_sums(dp, sums)
    scaling, by_channel = fixpipe_scaling(dp, plan.fixpipe, sums, words), words.reshape(-1, 1, 1, 1)
    scaling = scaling._replace(rows=np.tile(scaling.columns, len(x)).reshape(1, -1, 1), columns=scaling.rows)
    return Screened.scaled(
        dp, [sums], scaling, lambda on, each: scale_and_narrow(on, plan.fixpipe, each[0], by_channel)
    )
