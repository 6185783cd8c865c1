"""Case names. They become folder names on any file system, and strings in HDL and TTK."""

import re

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_CASE_NAME
from ascend_sim.base.phrases import brief

MANIFEST_NAME = "manifest.json"

_CASE_NAME = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_.-]{{0,{MAX_CASE_NAME - 1}}}")


def check_case_name(name: str) -> str:
    if not isinstance(name, str) or not _CASE_NAME.fullmatch(name) or name.lower() == MANIFEST_NAME:
        raise InvalidArgument(
            f"the case name is {brief(name, MAX_CASE_NAME + 10)}; allowed: up to {MAX_CASE_NAME} ASCII letters, "
            f"digits, '_', '.' and '-', not starting with '.' or '-', and not {MANIFEST_NAME!r}"
        )
    return name
