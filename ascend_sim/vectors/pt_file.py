"""One tensor from `torch.save`. The file is a pickle, so only torch's restricted loader may open it."""

import warnings
import zipfile
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.dtypes import Array, Shape, codes_of, format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.torch_tensors import array_of, is_torch_tensor
from ascend_sim.vectors.declared import as_declared, require_possible_shape

_MAX_REPEATED_ELEMENTS = 1 << 24  # a stride of 0 lets a few bytes stand for any number of elements


def read(path: Path, fmt: Format | None, shape: Shape | None) -> Array:
    size = path.stat().st_size
    _require_plain_archive(path, size)
    try:
        import torch
    except ImportError:
        raise InvalidArgument("reading a .pt file needs PyTorch: pip install torch") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            tensor = torch.load(path, weights_only=True, map_location="cpu")
    except Exception as error:  # Damage comes out as errors of every class.
        # torch's own words advise switching the restriction off.
        is_unsafe = "weights_only" in str(error)
        cause = "it holds more than tensors, or is damaged" if is_unsafe else str(error).partition("\n")[0][:200]
        raise InvalidArgument(f"torch's safe loader refuses it: {cause}") from None
    if not is_torch_tensor(tensor):
        raise InvalidArgument(f"it holds a {type(tensor).__name__}; allowed: one tensor")
    require_possible_shape(tuple(tensor.shape))
    if tensor.numel() > max(size, _MAX_REPEATED_ELEMENTS):
        raise InvalidArgument(f"the tensor has {tensor.numel():,} elements, and the file only {size:,} bytes")
    array = array_of(tensor, "the tensor")
    return as_declared(codes_of(array), format_of(array), fmt, shape)


def _require_plain_archive(path: Path, size: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            claimed = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError):
        raise InvalidArgument(
            "not a whole ZIP file, as torch.save writes; it is cut short, or is no .pt file"
        ) from None
    if claimed > size:
        raise InvalidArgument(f"its members claim {claimed:,} bytes, and the file has {size:,}")
