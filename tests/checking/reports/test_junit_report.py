import cProfile
import pstats
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ascend_sim.checking.reports import junit_report
from ascend_sim.checking.results import Report
from tests.checking.reports import samples


def suite_of(report):
    root = ElementTree.fromstring(junit_report.render(report).encode())
    assert root.tag == "testsuites"
    (suite,) = root
    return suite


def totals(suite):
    return [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]


def results(testcase):
    return [child.tag for child in testcase if not child.tag.startswith("system-")]


def test_each_case_is_a_testcase_with_at_most_one_result():
    suite = suite_of(samples.mixed_report())
    assert {testcase.get("name"): results(testcase) for testcase in suite.iter("testcase")} == {
        "passing": [],
        "explained": ["failure"],
        "unexplained": ["failure"],
        "missing": ["error"],
        "altered": ["failure"],
        "empty": ["skipped"],
    }
    assert totals(suite) == [6, 3, 1, 1]


def test_a_failure_repeats_its_message_and_shows_the_first_mismatch(one_flipped_bit):
    testcase = suite_of(one_flipped_bit).find("testcase")
    failure = testcase.find("failure")
    assert testcase.get("classname") == "ascend-sim.cast"
    assert failure.get("message").startswith("1 of 6 elements of y differ")
    assert failure.get("message") in failure.text
    assert "y[1, 0]: expected 0x40 (16.0), got 0x41 (20.0)" in failure.text


def test_every_operator_is_reported(smoke_all_wrong):
    assert totals(suite_of(smoke_all_wrong)) == [len(smoke_all_wrong.cases)] * 2 + [0, 0]


@pytest.mark.parametrize(("complete", "ending"), [(True, "; explained by"), (False, "; 1 explained by")])
def test_the_message_names_the_cause(complete, ending):
    case = samples.explained(explanation=replace(samples.LOST_STICKY, explained=1 + complete, complete=complete))
    assert suite_of(Report([case])).find("testcase/failure").get("message").endswith(f"{ending}: sticky bit lost")


def test_an_error_outranks_a_mismatch_without_hiding_it():
    testcase = suite_of(Report([replace(samples.failing(), errors=["scale.bin: missing"])])).find("testcase")
    assert results(testcase) == ["error"]
    assert "2 of 8 elements of y differ" in testcase.find("error").text


@pytest.mark.parametrize("cases", [[], [samples.empty()]])
def test_comparing_nothing_is_an_error(cases):
    assert totals(suite_of(Report(cases))) == [1, 0, 1, 0]


def test_an_unjudged_case_is_an_error_beside_a_passing_one():
    assert totals(suite_of(Report([samples.passing(), samples.unjudged()]))) == [2, 0, 1, 0]


def test_the_root_has_only_the_attributes_that_jenkins_allows():
    root = ElementTree.fromstring(junit_report.render(samples.mixed_report()).encode())
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "disabled", "errors"}


def test_ten_times_the_cases_are_ten_times_the_calls():
    def calls(count):
        report = Report([samples.passing(f"case{number}") for number in range(count)])
        with cProfile.Profile() as profile:
            junit_report.render(report)
        return pstats.Stats(profile).total_calls

    assert calls(1000) <= 11 * calls(100)


def test_nothing_depends_on_the_clock():
    elements = list(suite_of(samples.mixed_report()).iter())
    assert {element.get("time") for element in elements} == {None, "0"}
    assert {element.get("timestamp") for element in elements} == {None}


def test_users_text_stays_text():
    wrong, unreadable = suite_of(samples.awkward_report()).iter("testcase")
    assert wrong.get("name") == wrong.find("system-err").text == samples.AWKWARD_SHOWN
    assert unreadable.find("error").get("message") == samples.AWKWARD_SHOWN
    assert samples.AWKWARD_SHOWN in wrong.find("failure").text
