"""Results built by hand, for the states that a real check reaches only with much setting up."""

from dataclasses import replace

from ascend_sim.checking.results import (
    CaseResult,
    Example,
    Explanation,
    Mismatch,
    OutputResult,
    Report,
    Spread,
    TraceStep,
)
from ascend_sim.numbers.formats import FLOAT16

AWKWARD = "<script>document.title='ran'</script>]]>&amp;\"'{{ 7 }}é\x00\x1b\r\udcff\ufffe\u202e"
AWKWARD_SHOWN = "<script>document.title='ran'</script>]]>&amp;\"'{{ 7 }}é\\x00\\x1b\\r\\udcff\\ufffe\\u202e"

MISMATCH = Mismatch((1, 2), 0x3C01, 0x3C00, inputs=("x[1, 2] = 0x3F801001 (1.0004884)",))
SPREAD = Spread([[0, 0, 0, 0], [0, 0, 1, 1]], 4, (1, 1), {"-1": 2, "+1": 0, "NaN": 0}, ("bits that differ: 0",))
LOST_STICKY = Explanation("lost_sticky", "sticky bit lost", 2, complete=True)
STEPS = (TraceStep("input", "as read", "1.0004884", "1.0004884"), TraceStep("round", "to float16", "0x3C01", "0x3C00"))


def output(**changes):
    wrong = OutputResult("y", FLOAT16, (2, 4), "dump/y.bin", 8, 2, (MISMATCH,), settled_mismatches=2, spread=SPREAD)
    return replace(wrong, **changes)


def equal_output(**changes):
    return output(mismatches=0, settled_mismatches=0, first=(), spread=None, **changes)


def passing(name="passing"):
    return CaseResult(name, "cast", [equal_output()])


def failing(name="failing", explanations=None, **changes):
    return CaseResult(name, "cast", [output(**changes)], explanations=explanations)


def explained(name="explained", explanation=LOST_STICKY):
    return replace(failing(name, [explanation]), example=Example("y", MISMATCH, STEPS))


def missing(name="missing"):
    return CaseResult(name, "mmad", errors=[f"dump/{name}/y.bin: missing"])


def altered(name="altered"):
    return replace(passing(name), altered_files=[f"{name}/x.bin"])


def empty(name="empty"):
    return CaseResult(name, "mmad", [equal_output(shape=(0, 4), elements=0)])


def unjudged(name="unjudged"):
    loose = output(elements=0, mismatches=7, settled_mismatches=0, settled_only=True, bounded=1, unjudged=6)
    return CaseResult(name, "mmad", [replace(loose, undecided=True)])


def mixed_report():
    return Report([passing(), explained(), failing("unexplained", []), missing(), altered(), empty()])


def awkward_report():
    """Has AWKWARD wherever a user's text can reach."""
    wrong = replace(failing(AWKWARD, source=AWKWARD), warnings=[AWKWARD], altered_files=[AWKWARD])
    return Report([wrong, CaseResult("unreadable", AWKWARD, errors=[AWKWARD])])
