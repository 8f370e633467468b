"""Prints how many tests in a JUnit file passed and how many failed. Skips are neither."""

import sys
from xml.etree import ElementTree


def count(path: str) -> tuple[int, int]:
    passed = failed = 0
    for case in ElementTree.parse(path).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            failed += 1
        elif "skipped" not in outcomes:
            passed += 1
    return passed, failed


if __name__ == "__main__":
    print(*count(sys.argv[1]))
