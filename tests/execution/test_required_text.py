import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.execution.required_text import may_match

PIECES = st.sampled_from(["a", "b", "ab", "A", "é", "\ufffd", ".", r"\d", "[ab]", "[^a]", "^", "$", r"\b", r"\.", ""])
FORMS = ["{}{}", "({}|{})", "(?:{}){}", "(?:{})?{}", "({})*{}", "(?i:{}){}", "(?!{}){}", "(?={}){}", "(?>{}){}"]
REGEXES = st.recursive(PIECES, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=6)
LINES = st.lists(st.sampled_from([b"a", b"b", b"A", b"1", b".", b" ", "é".encode(), b"\xff", b"\xc3"])).map(b"".join)


@settings(max_examples=500)
@given(st.sampled_from(["", "(?i)", "(?x)"]), REGEXES, LINES)
def test_a_match_is_never_ruled_out(flags, regex, line):
    assert may_match(flags + regex, line) or not re.search(flags + regex, line.decode(errors="replace"))


@pytest.mark.parametrize(
    ("regex", "line"),
    [("(?i)failed", b"FAILED"), ("x(?i:y)", b"xY"), ("a\ufffdb", b"a\xffb"), ("(bad|)x", b"x"), ("(?:no)?go", b"go")],
)
def test_text_that_a_match_need_not_hold_is_not_required(regex, line):
    assert re.search(regex, line.decode(errors="replace"))
    assert may_match(regex, line)


@pytest.mark.parametrize("regex", [r"lane \d+ differs", "^(FAILED|ERROR)", r"(lane) (\d) is (?:bad|wrong)"])
def test_output_without_the_plain_text_is_ruled_out(regex):
    assert not may_match(regex, b"lane 1 is fine\n")


@pytest.mark.parametrize("text", ["x", "Found ", "é.\0", "long" * 200])
def test_a_large_block_is_searched_like_a_small_one(text):
    filler = b"nothing here\n" * 20_000
    assert may_match(f"{re.escape(text)}|other", filler + text.encode())
    assert not may_match(f"{re.escape(text)}|other", filler)
