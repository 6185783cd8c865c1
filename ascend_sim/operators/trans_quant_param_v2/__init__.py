"""TransQuantParamV2, which packs scale words."""

from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.operators.kit import Kit
from ascend_sim.operators.trans_quant_param_v2 import bins, cases
from ascend_sim.operators.trans_quant_param_v2.operator import TRANS_QUANT_PARAM_V2
from ascend_sim.stimulus.defaults import Stimuli, always
from ascend_sim.stimulus.distributions import LogUniform, Uniform

KIT = Kit(
    TRANS_QUANT_PARAM_V2,
    lambda: [({"scale": (FLOAT32, (3,)), "offset": (FLOAT32, (3,))}, {"round_mode": mode}) for mode in (0, 1)],
    Stimuli({"scale": always(LogUniform(2.0**-20, 2.0**10, negative=0.25)), "offset": always(Uniform(-280.0, 280.0))}),
    cases.cases,
    bins.reachable,
    bins.hit,
)
