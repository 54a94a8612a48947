import sys


def script(project, name, *words, **options):
    return project.run(*words, command=[sys.executable, "-P", "-m", f"harness.compat.{name}"], **options)
