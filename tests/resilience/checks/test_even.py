import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.resilience.checks import delimited, even
from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.validate import Invalid, validate

ROWS = ['1,"tea",3.5', '"a,b","say ""hi"", ok",', ',"two\nlines",3', '"",\xa0, ', "Жук,,1"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("row", ['1,"tea",3.5', '1,"tea, ""green""",3.5', ",tea,3", "Жук,чай,3"])
def test_usual_files_need_no_parser(tmp_path, row, end):
    path = tmp_path / "a.csv"
    path.write_bytes((f'\ufeff"id, new",item,price{end}' + (row + end) * 20_000).encode())
    assert even.count_rows(Source(path), ",", 3) == 20_001


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(ROWS),
    st.text('a1,"\n\r \xa0', max_size=6),
    st.integers(0, 12),
    st.sampled_from([1, 30, 1000]),
)
def test_the_quick_count_agrees_with_the_parser(tmp_path_factory, end, row, noise, at, block):
    usual, row = ROWS[0] + end, row + end
    path = tmp_path_factory.getbasetemp() / "quick.csv"
    path.write_bytes(f"id,item,price{end}{usual * 5}{row[:at]}{noise}{row[at:]}".encode())

    def outcome(quick_from):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "EVEN_FROM", quick_from)
            patch.setattr(even, "_BLOCK", block)
            try:
                return validate(path)
            except Invalid as error:
                return str(error)

    assert outcome(0) == outcome(10**9)
