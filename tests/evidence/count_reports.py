"""Prints the status, and a part of the reason, that each report should give."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree


def junit(path):
    root = ElementTree.parse(path).getroot()
    if root.tag not in ("testsuite", "testsuites"):
        return "unmet", "is not a"
    cases = list(root.iter("testcase"))
    failed = [case for case in cases if {child.tag for child in case} & {"failure", "error"}]
    rest = [case for case in cases if case not in failed]
    skipped = [case for case in rest if case.find("skipped") is not None or case.get("status") == "disabled"]
    ran = len(cases) - len(skipped)
    if failed:
        return "unmet", f"{len(failed)} of {ran} test"
    if any(int(suite.get("failures", 0)) + int(suite.get("errors", 0)) for suite in root.iter()):
        return "unmet", "its totals have"
    if not ran:
        return "unmet", "0 tests ran"
    return "met", f"{ran} test{'s' * (ran > 1)} passed" + (f" ({len(skipped)} skipped)" if skipped else "")


def coverage(path):
    if path.suffix == ".lcov":
        records = re.findall(r"SF:(.*?)\n(.*?)end_of_record", path.read_text(), re.DOTALL)
        lines = [(name, *data) for name, body in records for data in re.findall(r"^DA:(\d+),(\d+)", body, re.MULTILINE)]
    else:
        classes = ElementTree.parse(path).iter("class")
        lines = [(c.get("filename"), line.get("number"), line.get("hits")) for c in classes for line in c.iter("line")]
    measured = {(name, number) for name, number, _ in lines}
    covered = {(name, number) for name, number, hits in lines if int(hits)}
    return ("met", f"({len(covered)} of {len(measured)})") if measured else ("unmet", "measures no line")


def expect(path):
    try:
        return {"junit": junit, "coverage": coverage}[sys.argv[1]](Path(path))
    except ElementTree.ParseError:
        return "unmet", "is not a"


print(json.dumps([expect(path) for path in sys.argv[2:]]))
