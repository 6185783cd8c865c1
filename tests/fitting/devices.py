"""The model under a hidden profile, standing in for a device."""

import functools

import numpy as np

import ascend_sim as sim
from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, CHIPS, HF32
from ascend_sim.chips.designs import DESIGN_CHOICES
from ascend_sim.datapath.codec import encode
from ascend_sim.fitting.probe_set import probes_for
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.vectors import bin_file
from tests.random_calls import any_profile, choose, random_design, tensor

RIDERS = {"window_c", "float32_split", "float32_window"}  # which only a windowed design asks


@functools.cache
def probe_calls(chip_name):
    chip = CHIPS[chip_name]
    return [(probe, probe.op.bind(probe.inputs, probe.attrs, chip)) for probe in probes_for(chip)]


def dump(device, folder, only=lambda probe: True, alter=lambda probe, call, outputs: outputs):
    """Write the device's results for the chosen probes, after `alter` has had its say."""
    for probe, call in probe_calls(device.name):
        if only(probe):
            (folder / probe.name).mkdir(parents=True)
            for name, codes in alter(probe, call, call.under(device).run()).items():
                data = b"".join(bin_file.encode(codes, call.outputs[name].format))
                (folder / probe.name / f"{name}.bin").write_bytes(data)
    return folder


def without_accumulators(probe):
    return probe.sight is None and probe.question not in RIDERS


def of_type(name):
    return lambda probe: probe.op.name == "mmad" and all(probe.inputs[x].dtype == sim.dtype(name) for x in "ab")


def plausible_design(rng, **fixed):
    drawn = {
        "block": choose(rng, [4, 8, 16, 32, 64, int(rng.integers(4, 65))]),
        "fraction_bits": int(rng.integers(13, 26)),
        "result_bits": choose(rng, [13, 23]),
    }
    return random_design(rng, **drawn | fixed)


def plausible_device(rng, chip, first_join=0):
    """Random readings, and the next join for each family."""
    joins = np.roll(DESIGN_CHOICES["join"], -first_join).tolist()
    families = zip(vars(chip.accumulators), joins, strict=False)
    designs = {family: plausible_design(rng, join=join) for family, join in families}
    return any_profile(rng, chip).with_accumulators(**designs)


def fresh_sums(rng, fmt):
    """Operands and biases that no probe holds: ordinary ones, ones that cancel, and any codes at all."""
    fmt = FLOAT32 if fmt == HF32 else fmt
    for k in (7, 64, 100, 256):
        a, b, bias = rng.normal(size=(12, k)), rng.normal(size=(k, 12)), rng.normal(size=12)
        yield [from_codes(encode(x, f), f) for x, f in ((a, fmt), (b, fmt), (bias, FLOAT32))]
        first, second = rng.permutation(k)[: k // 4 * 2].reshape(2, -1)
        a[:, first] *= 64
        b[first] *= 64
        a[:, second], b[second] = -a[:, first], b[first]
        yield [from_codes(encode(x, f), f) for x, f in ((a, fmt), (b, fmt), (bias / 64, FLOAT32))]
        yield tensor(rng, fmt, (12, k)), tensor(rng, fmt, (k, 12)), tensor(rng, FLOAT32, (12,))


def sums(inputs, fmt, chip):
    return sim.mmad(*inputs, hf32="rint" if fmt == HF32 else None, chip=chip).view(np.uint32)


def assert_predicts_sums(rng, fitted, device):
    formats = [fmt for fmt in ACCUMULATOR_FAMILY if fmt.name in (*device.features.mmad_operands, "hf32")]
    assert formats
    for fmt in formats:
        for inputs in fresh_sums(rng, fmt):
            got, expected = (sums(inputs, fmt, chip) for chip in (fitted, device))
            np.testing.assert_array_equal(got, expected, f"{fmt}: {device.accumulator(fmt)}")
