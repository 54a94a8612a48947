"""One folder for each test framework whose tests become cases: how to list them, and how they say that they passed."""

from harness.core.registry import Registry
from harness.frameworks.framework import Framework

# The name of a framework is also the key of `[[discover]]` that says where its tests are.
FRAMEWORKS: Registry[type[Framework]] = Registry(
    "frameworks",
    {
        "ctest": "harness.frameworks.ctest.listing:Ctest",
        "gtest": "harness.frameworks.gtest.listing:Gtest",
    },
)
