import numpy as np
import pytest

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import code_dtype
from ascend_sim.numbers.formats import FLOAT32, FORMATS
from ascend_sim.numbers.values import decode
from ascend_sim.stimulus.nearest import nearest_codes


def boundaries(codes, fmt):
    """Each finite value and each midpoint between two, with their float64 neighbours."""
    values = decode(codes, fmt)
    values = np.unique(values[np.isfinite(values)])
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2, [-0.0, 1e-300, -1e-300]])
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


@pytest.mark.parametrize("fmt", [fmt for fmt in FORMATS if fmt.bits <= 16], ids=str)
def test_narrow_formats_round_as_the_model_does(fmt):
    values = np.append(boundaries(np.arange(1 << fmt.bits).astype(code_dtype(fmt)), fmt), [1e300, -1e300])
    held = values if fmt.has_sign else np.maximum(values, 0.0)
    assert nearest_codes(values, fmt).tobytes() == encode(held, fmt, saturate=True).tobytes()


def test_float32_rounds_as_the_model_does():
    around_each_binade = (np.arange(512, dtype=np.uint32)[:, None] << 23) + np.arange(8, dtype=np.uint32) - 4
    values = boundaries(around_each_binade.ravel(), FLOAT32)
    assert nearest_codes(values, FLOAT32).tobytes() == encode(values, FLOAT32).tobytes()
