"""Each test compiles the generated printers and runs them."""

import subprocess

import pytest

from harness.core.errors import HarnessError
from harness.ostream import generate

HEADER = r"""
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef enum { RED, GREEN, LIME = 1, LAST = 7 } colour_t;
typedef struct { int x, y, z; } point_t;
typedef struct line_s { point_t from; struct { int weight; struct { int r; } ink; } pen; } line_t;
struct pointers { void *data; const void *none; int (*call)(int); struct pointers *next; };
struct arrays { int numbers[3]; uint8_t bytes[2]; short grid[2][2]; point_t corner[1]; struct { int a; } anon[2]; };
struct scalars { char letter; int8_t small; bool flag; float ratio; uint64_t big; };
struct enums { colour_t known, unknown; enum { OFF, ON } inner; };
struct strings { const char *text; char *none; char full[3]; char part[8]; };
struct unions { int tag; union { int whole; char bytes[4]; }; union { const char *text; long number; } named; };
union overlay { struct { short low, high; }; int whole; };
struct bits { unsigned a : 3; unsigned : 2; int b : 4; volatile unsigned c : 1; colour_t colour : 4; };
struct flexible { uint32_t size; uint32_t data[]; };
struct __attribute__((packed)) packed { char c; int i; volatile long v; };
struct foreign { struct timespec when; };
struct query { int id; };
int query(struct query *);
#ifdef __cplusplus
}
#endif
"""

PRINTS = {
    "fields in declaration order": ("point_t{1, 2, 3}", "{x=1, y=2, z=3}"),
    "nested structs": ("line_t{{1, 2, 3}, {4, {5}}}", "{from={x=1, y=2, z=3}, pen={weight=4, ink={r=5}}}"),
    "pointers": (
        "pointers{(void*)0x10, nullptr, (int (*)(int))0x20, (pointers*)0x30}",
        "{data=0x10, none=0, call=0x20, next=0x30}",
    ),
    "arrays": (
        "arrays{{1, 2, 3}, {65, 0}, {{1, 2}, {3, 4}}, {{7, 8, 9}}, {{1}, {2}}}",
        "{numbers=[1, 2, 3], bytes=[65, 0], grid=[[1, 2], [3, 4]], corner=[{x=7, y=8, z=9}], anon=[{a=1}, {a=2}]}",
    ),
    "scalars": (
        "scalars{'q', -3, true, 0.1f, UINT64_MAX}",
        "{letter='q', small=-3, flag=1, ratio=0.1, big=18446744073709551615}",
    ),
    "enums": ("enums{LIME, colour_t(5), enums::ON}", "{known=GREEN, unknown=5, inner=ON}"),
    "strings stay on one line": (
        r"""strings{"a\nb\r\"\\", nullptr, {'x', 'y', 'z'}, "hi"}""",
        r"""{text="a\nb\x0d\"\\", none=0, full="xyz", part="hi"}""",
    ),
    "a named union beside an anonymous one": (
        "unions{1, {2}, {(const char*)0x40}}",
        "{tag=1, whole=2, named={text=0x40}}",
    ),
    "a union of an anonymous struct": ("overlay{{1, 2}}", "{low=1, high=2}"),
    "bit-fields": ("bits{5, -2, 1, LAST}", "{a=5, b=-2, c=1, colour=LAST}"),
    "flexible arrays": ("flexible{4}", "{size=4, data=[...]}"),
    "packed and volatile": ("packed{'c', 1, 2}", "{c='c', i=1, v=2}"),
    "system types": ("foreign{}", "{when={?}}"),
    "a function of the same name": ("(struct query){3}", "{id=3}"),
    "stream flags": ("std::hex << point_t{10, 11, 12} << std::dec", "{x=10, y=11, z=12}"),
}


def run(folder, body, **options):
    (folder / "api.h").write_text(HEADER)
    (folder / "printers.h").write_text(generate([folder / "api.h"], **options))
    includes = '#include "printers.h"\n#include <iostream>\n#include <sstream>\n#include <thread>\n'
    (folder / "main.cpp").write_text(f"{includes}int main() {{\n{body}\n}}\n")
    subprocess.run(["c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", "main.cpp"], cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"], text=True).splitlines()


def test_every_kind_of_field(tmp_path):
    body = "\n".join(f"std::cout << {value} << '\\n';" for value, _ in PRINTS.values())
    assert dict(zip(PRINTS, run(tmp_path, body), strict=True)) == {name: text for name, (_, text) in PRINTS.items()}


def test_depth_limit_field_filter_and_namespace(tmp_path):
    body = "using mine::ops::operator<<; std::cout << line_t{{1, 2, 3}, {4, {5}}};"
    printed = run(tmp_path, body, max_depth=2, fields=["line_t.*", "point_t.y"], namespace="mine::ops")
    assert printed == ["{from={y=2}, pen={weight=4, ink={...}}}"]


def test_threads_do_not_garble_each_other(tmp_path):
    body = """
    auto count_right = [](int& right) {
      for (int i = 0; i < 20000; ++i) {
        std::ostringstream out;
        out << line_t{{1, 2, 3}, {4, {5}}};
        right += out.str() == "{from={x=1, y=2, z=3}, pen={weight=4, ink={...}}}";
      }
    };
    int first = 0, second = 0;
    std::thread other(count_right, std::ref(first));
    count_right(second);
    other.join();
    std::cout << first + second;
    """
    assert run(tmp_path, body, max_depth=2) == ["40000"]


@pytest.mark.parametrize("text", [None, "struct broken { int a; ", '#include "absent.h"'])
def test_a_bad_header_is_named(tmp_path, text):
    if text:
        (tmp_path / "bad.h").write_text(text + "\n)")
    with pytest.raises(HarnessError, match=r"bad\.h"):
        generate([tmp_path / "bad.h"])
