"""Suite files for the tests of `push`."""

import csv
from pathlib import Path

from tests.cli.running import storyproof

LOCKOUT = {
    "ID": "TC-1",
    "Title": "Locks after 3 tries",
    "Steps": "Fail to sign in 3 times",
    "Expected Result": "Locked",
}
RESET = {"ID": "TC-2", "Title": "Resets a password", "Steps": "Follow the link", "Expected Result": "A form shows"}


def write_suite(*cases, path="cases.csv"):
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list({name: None for case in cases for name in case}))
        writer.writeheader()
        writer.writerows(cases)
    return path


def push(to, *cases, path="cases.csv", options=()):
    return storyproof("push", write_suite(*cases, path=path), "--to", to, *options, "--json")


def actions(ran, part="items"):
    assert part in ran.json, ran.stderr
    return [item["action"] for item in ran.json[part]]
