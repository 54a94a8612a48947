from harness.api import invoke_tasks

namespace = invoke_tasks()
