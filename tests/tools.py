"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require_tool(name):
    """The program's path. Without it the test is skipped, or fails where ASCEND_SIM_REQUIRE_TOOLS is set."""
    if path := shutil.which(name):
        return path
    if os.environ.get("ASCEND_SIM_REQUIRE_TOOLS"):
        pytest.fail(f"{name} is not installed, and ASCEND_SIM_REQUIRE_TOOLS is set")
    pytest.skip(f"{name} is not installed")
