"""The claims about the probes on which the search rests."""

from dataclasses import asdict, replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, ASCEND950, CHIPS, HF32
from ascend_sim.chips.designs import DESIGN_CHOICES, AccumulatorDesign
from ascend_sim.chips.equivalence import canonical
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.rounding import smallest_normal
from tests.commands import contents
from tests.fitting.devices import RIDERS, fresh_sums, probe_calls, sums
from tests.random_calls import choose, random_design, random_profile


def test_every_question_has_a_probe_on_some_chip():
    assert {probe.question for name in CHIPS for probe, _ in probe_calls(name)} == set(QUESTION_NAMES)


def test_the_set_is_small_reproducible_and_an_ordinary_set(sets, tmp_path):
    files = contents(sets["ascend950"])
    assert sum(map(len, files.values())) < 3 << 20
    assert contents(sim.probe(tmp_path / "again", backend="numpy").folder) == files
    assert sim.check(sets["ascend950"]).exit_code == 0


def test_a_design_and_its_stand_in_give_the_same_results():
    rng = np.random.default_rng(2)
    for probe, call in probe_calls("ascend950"):
        if probe.sight and len(probe.sight.fields) < len(DESIGN_CHOICES):
            family = probe.question.removeprefix("accumulators.")
            for _ in range(1 if "result_rounding" in probe.sight.fields else 24):
                design = random_design(rng)
                seen = probe.sight.stand_in({k: v for k, v in asdict(design).items() if k in probe.sight.fields})
                device = random_profile(rng).with_accumulators(**{family: design})
                riders = {name: getattr(device.readings, name) for name in RIDERS}
                stand_in = ASCEND950.with_readings(**riders).with_accumulators(**{family: random_design(rng, **seen)})
                got, expected = (call.under(chip).run()["y"] for chip in (stand_in, device))
                assert np.array_equal(got, expected), (probe.name, design)


def test_special_values_stay_out_of_the_main_accumulator_probes():
    probes = [(probe, call) for probe, call in probe_calls("ascend950") if probe.sight]
    main = [(probe, call) for probe, call in probes if "subnormal" not in probe.name and "zero" not in probe.name]
    assert len(main) > 50
    for probe, call in main:
        for tensor in call.inputs.values():
            magnitudes = np.abs(sim.values(tensor))
            assert np.isfinite(magnitudes).all(), probe.name
            assert (magnitudes[magnitudes != 0] >= smallest_normal(format_of(tensor))).all(), probe.name
        assert call.run()["y"].view(np.float32).all(), probe.name
        assert len(call.inputs["b"]) % 64 == 0 or "carry_k" in probe.name


@pytest.mark.parametrize("fmt", ACCUMULATOR_FAMILY, ids=str)
def test_designs_called_equivalent_give_the_same_bits(fmt):
    """On the narrowest result that is called equivalent, where a rule that claims too much would show."""
    rng, family = np.random.default_rng(3), ACCUMULATOR_FAMILY[fmt]
    probes = [c for p, c in probe_calls("ascend950") if p.sight and ("carry" in p.name or "subnormal" in p.name)]
    data = [
        *fresh_sums(rng, fmt),
        *(c.inputs.values() for c in probes if c.plan.a == (FLOAT32 if fmt == HF32 else fmt)),
    ]
    merged = 0
    for join in (*DESIGN_CHOICES["join"][:4], "windowed") * 2:
        block, bits = choose(rng, [1, 2, 4, 9, 32]), int(rng.integers(13, 17))
        wide = random_design(rng, join=join, block=block, fraction_bits=bits, result_bits=23, result_rounding="trunc")
        others = (
            replace(wide, result_bits=width, result_rounding="rint", lost_bits=lost)
            for lost in sorted(DESIGN_CHOICES["lost_bits"], key=wide.lost_bits.__eq__)
            for width in DESIGN_CHOICES["result_bits"]
        )
        alike = (each for each in others if canonical(each, family, True) == canonical(wide, family, True))
        if other := next(alike, None):
            merged += 1
            chips = [ASCEND950.with_accumulators(**{family: design}) for design in (wide, other)]
            for inputs in data:
                assert len({sums(inputs, fmt, chip).tobytes() for chip in chips}) == 1, (wide, other)
    assert merged >= 5


def test_a_result_as_wide_as_the_window_is_not_equivalent_to_a_wider_one():
    hopper = AccumulatorDesign("aligned", 32, 13, result_bits=13)
    widths = {canonical(replace(hopper, result_bits=bits), "float8").result_bits for bits in range(13, 24)}
    assert widths == {13, 14, 15, 16, 17, 18, 23}
