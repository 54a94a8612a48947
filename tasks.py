"""Offers the harness's tasks to `invoke`."""

from harness.api import invoke_tasks

namespace = invoke_tasks()
