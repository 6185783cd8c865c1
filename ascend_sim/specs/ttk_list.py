"""Case lists of TTK, the vendor's operator test kit: which rows can be used, and why the others cannot."""

import re
from collections import defaultdict

from ascend_sim.base.errors import InvalidArgument, not_one_of, suggestion
from ascend_sim.base.phrases import brief, count_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of, built_in_chip
from ascend_sim.specs.spec import CaseNames, Spec, check_case_count, safe_name
from ascend_sim.specs.ttk_cells import Row, read_rows
from ascend_sim.specs.ttk_layouts import UnknownStorage, read_stored_case
from ascend_sim.specs.ttk_row import operator_of
from ascend_sim.stimulus.source import located
from ascend_sim.vectors.ttk_replay import TTK_OPERATORS

_COLUMNS = (
    *("testcase_name", "op_name", "attributes", "input_data_ranges", "is_enabled", "soc_series"),
    *(f"{side}_{what}" for side in ("input", "output") for what in ("shapes", "dtypes", "formats")),
    *(f"{side}_ori_{what}" for side in ("input", "output") for what in ("shapes", "formats")),
    *("manual_input_binaries", "manual_golden_binaries", "dump_file_prefix"),
    *("precision_tolerances", "absolute_precision", "priority", "remark", "network_name"),
)
# A spreadsheet or a data frame may write 1 as 1.0 or 1.00E+00.
_SWITCH = re.compile(r"(?P<on>true)|false|(?:(?P<one>1)|0)(?:\.0*)?(?:e[+-]?0+)?", re.IGNORECASE)


def read_ttk_list(text: str, chip: Chip) -> Spec:
    header, lazy_rows = read_rows(text)
    if "api_name" in header:
        raise InvalidArgument("a list of API calls (it has an api_name column); allowed: a kernel list, with op_name")
    check_case_count(sum(1 for _ in lazy_rows))
    recipes, names = [], CaseNames()
    skipped, remarks = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for number, row in enumerate(read_rows(text)[1], 1):
        given = row.cells.get("testcase_name", f"auto_testcase_name_{number}")
        name, shown = safe_name(given), given if given.isprintable() and len(given) < 300 else brief(given)
        with located(f"line {row.line} ({shown})"):
            if reason := _reason_to_skip(row, chip):
                skipped[reason].append(shown)
                continue
            try:
                recipe, row_remarks = read_stored_case(name, row, chip)
            except UnknownStorage as why:
                skipped[str(why)].append(shown)
                continue
            names.claim(name, f"line {row.line}")
        recipes.append(recipe)
        for remark in (*row.doubts, *row_remarks):
            remarks[remark].append(name)
        if name != given:
            remarks["renamed, since a case's name is also a folder's"].append(f"{shown} -> {name}")
    notices = [f"skipped {count_of(len(rows), 'row')} {why}: {', '.join(rows)}" for why, rows in skipped.items()]
    if not recipes:
        raise InvalidArgument("; ".join(["no usable row", *notices]))
    notices += [f"{remark}: {', '.join(rows)}" for remark, rows in remarks.items()]
    unknown = [column for column in header if column and column not in _COLUMNS]
    notices += [f"ignored the column {brief(column)}{suggestion(column, _COLUMNS)}" for column in unknown]
    return Spec(recipes, notices=notices)


def _reason_to_skip(row: Row, chip: Chip) -> str | None:
    if not _is_enabled(row.cells.get("is_enabled", "true")):
        return "with is_enabled False"
    if "op_name" not in row.cells:
        return "with no op_name"
    if not operator_of(row):
        op = row.cells["op_name"]
        return f"for {brief(op)}{suggestion(op, TTK_OPERATORS)}, which is not among {', '.join(TTK_OPERATORS)}"
    if not _is_for(chip, [str(series).strip().lower() for series in row.words("soc_series")]):
        return f"whose soc_series leaves out {chip.name}"
    if any(
        row.cells.get(f"manual_{side}_binaries", "").strip("()[], ") not in ("", "None") for side in ("input", "golden")
    ):
        return "with manual binaries (give such files to `ascend-sim run`)"
    return None


def _is_enabled(cell: str) -> bool:
    if not (switch := _SWITCH.fullmatch(cell)):
        raise not_one_of("is_enabled", cell, ["True", "False", "1", "0"])
    return bool(switch["on"] or switch["one"])


def _is_for(chip: Chip, series: list[str]) -> bool:
    def chips(names: list[str]) -> set[str]:
        return {known.name if (known := built_in_chip(name)) else name for name in names}

    included = chips([name for name in series if not name.startswith("-")])
    excluded = chips([name[1:] for name in series if name.startswith("-")])
    ours = base_of(chip).name
    return ours not in excluded and (not included or ours in included)
