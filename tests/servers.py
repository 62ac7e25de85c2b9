"""The real servers that .ci/cluster starts."""

import os

import pytest


def address_of(name):
    """A server's URL. It may be absent on a developer's machine, but never in CI."""
    variable = f"STORYPROOF_TEST_{name}_URL"
    if not os.environ.get(variable):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{variable} is not set; see .ci/cluster")
    return os.environ[variable]
