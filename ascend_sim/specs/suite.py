"""The built-in suites: `random`, and TOML specs in suites/, each with its description as the first line."""

from collections.abc import Collection
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import count_of
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.specs.random_suite import DESCRIPTION, RANDOM
from ascend_sim.specs.spec import Spec
from ascend_sim.specs.toml_spec import directed_recipes, expand_toml_spec
from ascend_sim.stimulus.request import CaseRequest

_FOLDER = Path(__file__).parent / "suites"


def suites() -> dict[str, str]:
    """Each built-in suite's name and one-line description."""
    written = {path.stem: _text(path.stem).partition("\n")[0].removeprefix("# ") for path in _FOLDER.glob("*.toml")}
    return dict(sorted({**written, RANDOM: DESCRIPTION}.items()))


def load_suite(name: str, chip: Chip, ops: Collection[str] = ()) -> Spec:
    source = _text(name)
    document = expand_toml_spec(source)
    recipes, lacking = directed_recipes(document, chip, ops), []
    for _, case in document.cases:
        if _runs_on(case, chip) or not any(_runs_on(case, other) for other in CHIPS.values()):
            recipes.append(case.recipe(case.validate(chip)))  # a case that no chip has is a mistake, and raises
        else:
            lacking.append(case.name)
    notice = f"{name}: left out {count_of(len(lacking), 'case')} that {chip.name} lacks: {', '.join(lacking)}"
    return Spec(recipes, document.seed, [notice] if lacking else [], source)


def _text(name: str) -> str:
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def _runs_on(case: CaseRequest, chip: Chip) -> bool:
    try:
        case.validate(chip)
    except InvalidArgument:
        return False
    return True
