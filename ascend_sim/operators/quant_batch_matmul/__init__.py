"""QuantBatchMatmulV3."""

from collections.abc import Iterator

from ascend_sim.numbers.formats import BFLOAT16, E4M3, E8M0, FLOAT32, INT8, INT32, UINT64
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.quant_batch_matmul import bins, cases, faults, probes, stimulus
from ascend_sim.operators.quant_batch_matmul.operator import QUANT_BATCH_MATMUL
from ascend_sim.operators.quant_batch_matmul.plan import TYPES
from ascend_sim.stimulus.random_cases import RandomCases
from ascend_sim.stimulus.seeking import with_short_scales


def _samples() -> Iterator[Sample]:
    for row in TYPES["arch35"]:
        is_mx = row.pertoken_scale == E8M0
        for operand, target in ((operand, target) for operand in row.operands for target in row.targets):
            types = {
                "x1": (operand, (2, 64)),
                "x2": (operand, (64, 66)),
                "scale": (row.scales[0], (1, 66, 2) if is_mx else (66,)),
                "bias": (row.biases[-1], (66,)),
                "pertoken_scale": (row.pertoken_scale, (2, 1, 2) if is_mx else (2,)) if row.pertoken_scale else None,
            }
            yield types, {"dtype": target}
    yield (
        {"x1": (INT8, (2, 1)), "x2": (INT8, (1, 2)), "scale": (FLOAT32, (2,)), "bias": (INT32, (2,))},
        {"dtype": BFLOAT16},
    )
    yield {"x1": (INT8, (2, 2, 1)), "x2": (INT8, (1, 1)), "scale": (FLOAT32, (1,))}, {"dtype": BFLOAT16}
    operands = {"x1": (INT8, (2, 1)), "x2": (INT8, (1, 2))}
    yield operands | {"scale": (UINT64, (2,)), "offset": (FLOAT32, (2,))}, {"dtype": INT8}
    yield operands | {"scale": (BFLOAT16, (2,)), "pertoken_scale": (FLOAT32, (2,))}, {"dtype": BFLOAT16}
    operands = {"x1": (E4M3, (1, 256)), "x2": (E4M3, (256, 1))}
    yield operands | {"scale": (FLOAT32, (1,)), "pertoken_scale": (FLOAT32, (1,))}, {"dtype": BFLOAT16}
    blocks = {"scale": (FLOAT32, (2, 1)), "pertoken_scale": (FLOAT32, (1, 2))}
    yield operands | blocks, {"dtype": BFLOAT16, "group_size": 0x80_0080_0080}


KITS = (
    Kit(
        QUANT_BATCH_MATMUL,
        _samples,
        stimulus.STIMULI,
        cases.cases,
        bins.reachable,
        bins.hit,
        faults.FAULTS,
        probes.probes,
        random=RandomCases(cases.shaped, with_short_scales),
    ),
)
