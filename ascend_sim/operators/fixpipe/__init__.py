"""The Fixpipe on its own."""

from collections.abc import Iterator

from ascend_sim.chips.chip import FIXPIPE_MODES
from ascend_sim.numbers.formats import UINT64, format_named
from ascend_sim.operators.fixpipe import bins, cases, faults, probes, stimulus
from ascend_sim.operators.fixpipe.close_calls import RANDOM
from ascend_sim.operators.fixpipe.operator import FIXPIPE
from ascend_sim.operators.kit import Kit, Sample, crossed


def _samples() -> Iterator[Sample]:
    for mode in FIXPIPE_MODES:
        inputs = {"acc": (format_named(mode.source), (2, 65)), "scale": (UINT64, (65,)) if mode.scaled else None}
        for attrs in crossed(dtype=mode.targets, round_mode=[mode.round_mode], relu=[True], saturate=(False, True)):
            yield inputs, attrs


KIT = Kit(
    FIXPIPE,
    _samples,
    stimulus.STIMULI,
    cases.cases,
    bins.reachable,
    bins.hit,
    faults.FAULTS,
    probes.probes,
    random=RANDOM,
)
