"""From what an inquiry left to a finding for each question, and to the profile."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ascend_sim.base.phrases import count_of
from ascend_sim.chips.chip import ASCEND950, Chip
from ascend_sim.chips.designs import FEWEST_FRACTION_BITS, AccumulatorDesign
from ascend_sim.chips.equivalence import IGNORED_FIELDS, canonical, on_ordinary_data
from ascend_sim.chips.profiles import base_of
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.fitting.accumulators import Found
from ascend_sim.fitting.divider import DIVIDER, departures
from ascend_sim.fitting.family import with_any_subnormals
from ascend_sim.fitting.findings import Finding, answer_lines
from ascend_sim.fitting.inquiry import Inquiry
from ascend_sim.fitting.samples import Sample, answer_of, answered, family_of

# Fewer outputs than this might fit a design by chance, while a quite different one fits too.
_CONFIRMING_OUTPUTS = 256
_COMPARED = 1 << 28  # products of a case, with the published design


def finding_of(question: str, inquiry: Inquiry, missing: tuple[str, ...]) -> Finding:
    """`missing` names the set's probes of the question that have no dump."""
    if question in inquiry.refuted:
        finding = Finding(question, "no fit", evidence=tuple(inquiry.refuted[question]))
    elif question in inquiry.spoiled:
        finding = Finding(question, "ambiguous", notes=(f"depends on {inquiry.spoiled[question]}, which nothing fits",))
    elif question in inquiry.designs:
        finding = _design(inquiry.designs[question], inquiry)
    elif question in QUESTIONS and inquiry.cases[question]:
        finding = _reading(question, inquiry)
    else:
        finding = Finding(question, "missing")
    if question == DIVIDER and inquiry.cases[question]:
        finding = _divider(finding, inquiry, missing)
    if _departs(question, inquiry):
        published = ", ".join(answer_lines(answer_of(base_of(inquiry.chip), question))[:1])
        note = f"departs from the published runs, which show {published}"
        finding = replace(finding, notes=(*finding.notes, note), departs=True)
    return replace(finding, missing=missing)


def _reading(question: str, inquiry: Inquiry) -> Finding:
    answer, left = inquiry.answers[question], inquiry.choices[question]
    listing = ", ".join(reading for reading in QUESTIONS[question].readings if reading in left)
    if len(left) == 1:
        return Finding(question, "decided", answer)
    if question == "accumulator_nan_code" and inquiry.choices["runtime_saturation"] == ["on"]:
        return Finding(question, "decided", answer, (f"equivalent, as no NaN is left: {listing}",))
    return Finding(question, "ambiguous", answer, (f"still possible: {listing}",))


def _divider(finding: Finding, inquiry: Inquiry, missing: tuple[str, ...]) -> Finding:
    """Any data only sample the quotients, so it takes all of the probes to measure a reading."""
    cases = [case for case in inquiry.cases[DIVIDER] if case.probe and case.probe.question == DIVIDER]
    notes = tuple(departures(cases or inquiry.cases[DIVIDER], inquiry.fitted()))
    if inquiry.unlisted_divider and finding.status != "no fit":
        return Finding(DIVIDER, "ambiguous", notes=("within 1 ulp, but none of the listed readings", *notes))
    if finding.status == "decided" and not cases:
        return replace(finding, status="ambiguous", notes=("only the probes try enough quotients", *notes))
    status = "missing" if finding.status == "decided" and missing else finding.status
    return replace(finding, status=status, notes=(*finding.notes, *notes))


def _design(found: Found, inquiry: Inquiry) -> Finding:
    question, family = found.family.question, found.family.name
    left = [design for design in found.designs if design in inquiry.choices[question]]
    design = next(each for each in left if each == inquiry.answers[question])
    finding = Finding(question, "ambiguous", design, least_bits=min(d.kept_bits for d in (*left, *found.rivals)))
    if found.rivals:
        others = "; ".join(_difference(rival, design) for rival in found.rivals)
        return replace(finding, notes=(f"others fit too, such as with {others}", "the probes tell them apart"))
    cases, cuts_c = inquiry.cases[question], inquiry.choices["window_c"] == ["cut"]
    dense = [case for case in cases if not case.probe or case.probe.confirms]
    confirmed = sum(case.elements for case in dense) >= _CONFIRMING_OUTPUTS
    fields = found.open_fields if found.open_fields and len(left) == len(found.designs) else _open_fields(left)
    choices = "; ".join(f"{name} {_alternatives(values)}" for name, values in fields.items())
    if found.open_fields is not None and len({canonical(each, family, cuts_c) for each in left}) == 1:
        if not confirmed:
            return replace(finding, status="missing", notes=("no dump of random data confirms it",))
        ignored = [f"any {', '.join(IGNORED_FIELDS[design.join])}"] if design.join in IGNORED_FIELDS else []
        equivalent = "; ".join(filter(None, [*ignored, choices]))
        return replace(finding, status="decided", notes=(f"equivalent: {equivalent}",) if equivalent else ())
    notes = [f"still possible: {choices}"] if choices else []
    if not confirmed:
        return replace(finding, notes=(*notes, f"it takes {count_of(_CONFIRMING_OUTPUTS, 'sum')} of random data"))
    # Masks take it that the published 16-bit design keeps subnormal operands, so some run must show that too.
    is_shown = "subnormal_operands" not in fields or question in base_of(inquiry.chip).observed
    if family == "float16" and design == ASCEND950.accumulators.float16 and not is_shown:
        return replace(finding, notes=(*notes, "a dump that holds a subnormal operand would make it observed"))
    if len({on_ordinary_data(each, family, cuts_c) for each in left}) > 1:
        return replace(finding, notes=tuple(notes))
    note = "observed: the one design for ordinary data; subnormals, overflow and -0 stay open"
    return replace(finding, notes=(note, *notes), observed=True)


def _difference(design: AccumulatorDesign, other: AccumulatorDesign) -> str:
    hidden = {*IGNORED_FIELDS.get(design.join, ())}
    changed = (name for name, value in asdict(design).items() if value != getattr(other, name) and name not in hidden)
    return " and ".join(f"{name} {getattr(design, name)}" for name in changed)


def _open_fields(designs: Sequence[AccumulatorDesign]) -> dict[str, list[Any]]:
    values = {name: sorted({getattr(design, name) for design in designs}) for name in asdict(designs[0])}
    return {name: left for name, left in values.items() if len(left) > 1}


def _alternatives(values: list[Any]) -> str:
    if isinstance(values[0], int) and values[-1] - values[0] == len(values) - 1 > 1:
        return f"{values[0]} to {values[-1]}"
    return " or ".join(map(str, values))


def _departs(question: str, inquiry: Inquiry) -> bool:
    """Whether the dumps rule out what published runs show of the built-in chip."""
    base = base_of(inquiry.chip)
    if question not in base.observed or not inquiry.cases[question]:
        return False
    published = answer_of(base, question)
    if isinstance(published, str):
        return question in inquiry.refuted or published not in inquiry.choices[question]
    if question not in inquiry.designs:
        return False
    family = replace(inquiry.designs[question].family, chip=inquiry.fitted())
    # The runs show subnormal operands for 16-bit types alone, and leave HF32 a window of one more bit.
    widths = [published.fraction_bits, *([published.fraction_bits + 1] if family.name == "hf32" else [])]
    designs = [each for bits in widths for each in with_any_subnormals(replace(published, fraction_bits=bits))]
    designs = [each for each in designs if family.name != "float16" or each.subnormal_operands == "kept"]
    samples = [*family.samples, *(Sample.first(case, _COMPARED, _COMPARED) for case in inquiry.cases[question])]
    return question in inquiry.refuted or not any(family.allows(design, samples) for design in designs)


def profile_of(chip: Chip, findings: Mapping[str, Finding]) -> Chip:
    """What is published or taken for granted of the chip stands where no dump bears on it, unless one gainsays any."""
    base, floors = base_of(chip), chip.least_fraction_bits
    shown = {family_of(name): each.least_bits for name, each in findings.items() if each.least_bits}
    designs = {family_of(name): f.answer for name, f in findings.items() if isinstance(f.answer, AccumulatorDesign)}
    is_other_hardware = any(finding.departs for finding in findings.values()) or any(
        design.kept_bits < floors.get(family, 0) for family, design in designs.items()
    )
    published = {
        name
        for name in chip.observed & base.observed
        if findings[name].answer is None and answer_of(chip, name) == answer_of(base, name) and not is_other_hardware
    }
    return replace(
        answered(chip, {name: each.answer for name, each in findings.items() if each.answer is not None}),
        measured=frozenset(name for name, finding in findings.items() if finding.status == "decided"),
        observed=frozenset(published | {name for name, finding in findings.items() if finding.observed}),
        least_fraction_bits={
            family: min(bits, shown.get(family, FEWEST_FRACTION_BITS if is_other_hardware else bits))
            for family, bits in floors.items()
        },
    )
