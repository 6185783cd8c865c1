"""From samples of one or more cases to clues, in words and with examples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_sim.checking.locating.accounting import account_for, accounted
from ascend_sim.checking.locating.conditions import Condition, conditions_of, unpacked
from ascend_sim.checking.locating.examples import Struck, effect_of, examples_of
from ascend_sim.checking.locating.positions import WIDTHS, Lane
from ascend_sim.checking.locating.product_rules import adder_conditions, product_conditions
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.locating.separating import Separation
from ascend_sim.checking.results import Clue
from ascend_sim.checking.spread import runs_of
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.rounding import quietly

_NEARLY_ALL = 0.9
_WIDEST_TAIL = 128


class Finding(NamedTuple):
    """A condition on the rows of some samples, taken together."""

    where: str
    holds: Array
    chance: float
    lane: Lane | None = None
    remark: str = ""
    is_outline: bool = False  # the next finding narrows it, and has the examples
    tail: str = ""  # the axis at whose end it lies


@quietly
def findings_in(samples: Sequence[Sample]) -> list[Finding]:
    wrong = np.concatenate([sample.wrong for sample in samples])
    among = np.concatenate([np.full(len(sample.flat), not sample.is_garbage) for sample in samples])
    has_products = all(sample.operands for sample in samples)
    if found := _accounted(samples, np.ones(len(wrong), bool)) if has_products else []:
        # What is left to learn is why some sums that it should change are right.
        among &= found[0].holds
        if wrong[among].sum() >= _NEARLY_ALL * among.sum():
            return found
        triggers = [each for each in product_conditions(samples) if each.lane == found[0].lane]
        return found + [each for each in _separated(samples, among, triggers) if each.where != found[0].where]
    found = _separated(
        samples, among, [*product_conditions(samples), *adder_conditions(samples)] if has_products else []
    )
    if has_products and found and found[0].lane and found[0].lane.axis != "k":
        found += _accounted(samples, found[0].holds)
    return list({finding.where: finding for finding in found}.values())


def _accounted(samples: Sequence[Sample], among: Array) -> list[Finding]:
    parts = [each.take(rows) for each, rows in zip(samples, split(among, samples), strict=True) if rows.any()]
    if (best := account_for(parts)) is None:
        return []
    account, chance = best
    holds = among & np.concatenate([accounted(account, sample) for sample in samples])
    lane = account.lane if account.lane.period > 1 else None
    remark = f"the errors are just as if{', in that lane,' * bool(lane)} {account.slip.text}"
    return [Finding(account.where, holds, chance, lane, remark)]


def _separated(samples: Sequence[Sample], among: Array, of_products: list[Condition]) -> list[Finding]:
    wrong = np.concatenate([sample.wrong for sample in samples])
    if (wrong & among).sum() < 2 or not (among & ~wrong).any():
        return []
    rules = Separation(samples, conditions_of(samples, wrong & among) + of_products, among).rules()
    return [each for rule in rules for each in _of_rule(rule.terms, unpacked(rule.rows, len(wrong)), rule.chance)]


def _of_rule(terms: Sequence[Condition], holds: Array, chance: float) -> Iterator[Finding]:
    """A lane is a clue by itself, whatever else must be so."""
    where = " and ".join(term.text for term in terms)
    for term in terms:
        if term.lane and str(term.lane) != where:
            yield Finding(str(term.lane), unpacked(term.rows, len(holds)), chance, term.lane, is_outline=True)
    yield Finding(where, holds, chance, terms[0].lane, tail=next((t.axis for t in terms if t.is_of_a_tail), ""))


def _of_tails(axis: str, hit: Struck) -> str:
    """The lengths that fail, and the widest datapath on which they all end alike."""
    lengths = np.unique([sample.axes[axis][1] for sample, _ in hit])
    places = np.concatenate([sample.positions[axis][rows] for sample, rows in hit])
    text = f"along that axis the failing lengths are {runs_of(lengths.tolist())}"
    alike = [width for width in WIDTHS if width <= _WIDEST_TAIL and not np.ptp(lengths % width)]
    if not alike or len(lengths) == 1:
        return text
    width = alike[-1]
    lanes = runs_of(np.unique(places % width).tolist())
    return f"{text}, so length % {width} == {lengths[0] % width}, and the lane is {axis} % {width} == {lanes}"


@quietly
def clue_of(finding: Finding, samples: Sequence[Sample], op: str) -> Clue:
    wrong = np.concatenate([sample.wrong for sample in samples])
    struck = split(finding.holds & wrong, samples)
    hit = [(sample, np.flatnonzero(rows)) for sample, rows in zip(samples, struck, strict=True) if rows.any()]
    counts = [int(each.sum()) for each in (finding.holds & wrong, wrong, finding.holds & ~wrong, ~wrong)]
    parts = [finding.remark] if finding.remark else []
    parts.append("it holds for {:,} of {:,} wrong elements looked at, and {:,} of {:,} right ones".format(*counts))
    parts += [_of_tails(finding.tail, hit)] if finding.tail else []
    parts += [] if finding.is_outline else effect_of(hit)
    examples = () if finding.is_outline else examples_of(hit, finding.lane)
    cases = tuple(dict.fromkeys(sample.case for sample, _ in hit))
    return Clue(finding.where, "; ".join(parts), op, samples[0].output, finding.chance, cases, examples)


def split(marks: Array, samples: Sequence[Sample]) -> list[Array]:
    """A part for each sample."""
    return np.split(marks, np.cumsum([len(sample.flat) for sample in samples])[:-1])
