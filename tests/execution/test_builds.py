import shutil

import pytest

from tests.support import cause, story

PRINTS_VALUE = '#include <stdio.h>\n#include "value.h"\nint main(void) { printf("%d\\n", VALUE + EXTRA); }\n'


def built_and_printed(project, *flags, **options):
    done = project.regress(*flags, **options)
    assert done.code == 0, done
    return "BUILT" in done.stdout, int(project.log("a"))


def test_source_header_flag_and_compiler_each_rebuild(project):
    project.suite("""
        vars.extra = 0
        build.app = { sources = ["app.c"], flags = ["-DEXTRA={extra}"], compiler = "./cc" }
        case = [{ name = "a", run = ["{build.app}"] }]
    """)
    project.write("cc", '#!/bin/sh\nexec cc "$@"\n').chmod(0o755)
    project.write("app.c", PRINTS_VALUE)
    project.write("value.h", "#define VALUE 1\n")
    assert built_and_printed(project) == (True, 1)
    assert built_and_printed(project) == (False, 1)
    project.write("value.h", "#define VALUE 2\n")
    assert built_and_printed(project) == (True, 2)
    project.write("app.c", PRINTS_VALUE.replace("VALUE +", "10 * VALUE +"))
    assert built_and_printed(project) == (True, 20)
    project.write("cc", '#!/bin/sh\nexec cc "$@" -UEXTRA -DEXTRA=5\n')
    assert built_and_printed(project) == (True, 25)
    project.write("cc", '#!/bin/sh\nexec cc "$@"\n')
    assert built_and_printed(project, "--var", "extra=7") == (True, 27)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_cmake_build_is_cached_on_its_inputs(project):
    project.suite("""
        case = [{ name = "a", run = ["{build.app}"] }]
        [build.app]
        command = [["cmake", "-S", "src", "-B", "{work}"], ["cmake", "--build", "{work}"]]
        output = "{work}/app"
        inputs = ["src"]
    """)
    project.write("src/CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_executable(app app.c)")
    project.write("src/app.c", PRINTS_VALUE)
    project.write("src/value.h", "enum { VALUE = 1, EXTRA = 0 };")
    assert built_and_printed(project) == (True, 1)
    assert built_and_printed(project) == (False, 1)
    project.write("src/value.h", "enum { VALUE = 2, EXTRA = 0 };")
    assert built_and_printed(project) == (True, 2)


def test_a_failed_build_is_an_error_on_its_cases_alone(project):
    project.write("bad.c", "int main(void) { return undeclared; }")
    project.suite("""
        build.bad.sources = ["bad.c"]
        build.lazy = { command = ["true"], output = "{work}/app" }
        case = [
            { name = "a", run = ["{build.bad}", "{n}"], matrix.n = [1, 2] },
            { name = "b", run = ["{build.lazy}"] },
            { name = "c", run = ["true"] },
        ]
    """)
    assert project.regress().code == 1
    assert project.verdicts == {"a[n=1]": "error", "a[n=2]": "error", "b": "error", "c": "passed"}
    assert "bad.c:1:25: error:" in cause(project.results["a[n=2]"])
    assert "did not make" in story(project.results["b"])


def test_a_missing_compiler(project):
    project.suite('build.app.sources = ["app.c"]\ncase = [{ name = "a", run = ["{build.app}"] }]')
    project.regress(env={"CC": "no-such-cc"}).assert_refused("compiler 'no-such-cc' not found", "set CC")
