import pytest

from tests.support import cause, story

SUITE = """
    [[case]]
    name = "solve"
    run = ["cat", "{{suite}}/printed"]
    check = [{{ kind = "output", {keys} }}]
"""
TOLERANT = r"""rtol = 1e-3, atol = 1e-9, mask_regex = ['\d+ ms']"""
BANNER = "ROCtracer (5683):\n    rocTX-trace()\n    HIP-trace(*)\n"
PRINTED = "# gfx900\n\ntool x\nsum =  99.99 after 12 ms\nerror 0.0, step 7\n"


def test_text_is_held_against_its_golden(project):
    changes = {
        "same": ("", "", None),
        "within-rtol": (" 99.99", "100.01", None),
        "within-atol": ("0.0,", "-1e-10,", None),
        "masked": ("12 ms", "3456 ms", None),
        "line-ends": ("\n", " \r\n", None),
        "under-roctracer": ("# gfx900", BANNER + "# gfx900", None),
        "wrong-under-roctracer": ("# gfx900", BANNER + "# gfx906", ":4: expected '# gfx900'"),
        "beyond-rtol": ("99.99", "99.8", "printed:4: expected 'sum =  99.99 after <masked>', found 'sum =  99.8 after"),
        "beyond-atol": ("0.0,", "1e-8,", ":5: expected"),
        "sign": ("99.99", "-99.99", ":4: expected"),
        "nan": ("99.99", "nan", ":4: expected"),
        "part-of-a-word": ("gfx900", "gfx900.1", ":1: expected"),
        "mask-gone": (" 12 ms", "", ":4: expected"),
        "blank-line-gone": ("\n\n", "\n", ":2: expected '', found 'tool x'"),
        "cut": ("error 0.0, step 7\n", "", ":5: the text ends here, expected 'error 0.0, step 7'"),
        "longer": ("7\n", "7\nmore\n", ":6: 'more' is new"),
        "empty": (PRINTED, "", "is empty, so nothing was checked"),
    }
    project.suite(f"""
        [[case]]
        name = "solve"
        matrix.change = {list(changes)}
        run = ["cp", "{{suite}}/{{change}}", "printed"]
        check = [{{ kind = "output", file = "printed", golden = "solve.output", {TOLERANT} }}]
    """)
    for name, (old, new, _) in changes.items():
        project.write(name, "").write_bytes(PRINTED.replace(old, new).encode())
    assert project.run("bless", "--suite", "s", "--match", "solve[change=same]").code == 0
    project.regress()
    for name, (_, _, words) in changes.items():
        result = project.results[f"solve[change={name}]"]
        assert result["verdict"] == ("failed" if words else "passed"), (name, story(result))
        assert not words or words in cause(result)


def test_bless_writes_only_what_has_changed_and_audit_catches_every_probe(project):
    def bless(text):
        project.write("printed", text)
        return project.run("bless", "--suite", "s").stdout

    project.suite(SUITE.format(keys=TOLERANT))
    assert "1 golden written" in bless(PRINTED)
    assert "1 unchanged" in bless(PRINTED.replace("99.99", "99.98").replace("12 ms", "1 ms"))
    assert "1 golden written" in bless(PRINTED.replace("# gfx900", "# gfx906"))
    audit = project.run("audit", "--suite", "s")
    assert (audit.code, audit.stdout.count("caught       output:")) == (0, 5), audit.stdout


@pytest.mark.parametrize(
    ("run", "keys", "words"),
    [
        ("echo $$", "rtol = 0", "the output of its runs differs in line 1"),
        ("echo 12 ms", "mask_regex = ['12 ms']", "is masked entirely"),
        ("touch a.txt b.txt", "file = '*.txt'", "give each file a check of its own"),
    ],
)
def test_bless_refuses_output_that_cannot_be_checked(project, run, keys, words):
    project.suite(SUITE.format(keys=keys).replace('"cat", "{suite}/printed"', f'"sh", "-c", "{run}"'))
    refused = project.run("bless", "--suite", "s", "--repeat", "2")
    assert refused.code == 1
    assert words in refused.stdout
