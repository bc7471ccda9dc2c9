from datetime import date

import pytest

from lastgood.days import parse_day
from lastgood.errors import UsageError

TODAY = date(2027, 3, 1)


@pytest.mark.parametrize("text", ["2027-02-28", " Yesterday ", "2027/2/28", "2027.02.28", "20270228"])
def test_a_day_is_read_as_people_write_it(text):
    assert parse_day(text, TODAY) == date(2027, 2, 28)


@pytest.mark.parametrize("text", ["", "01/03/2027", "2027-02-30", "x" * 1000])
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(UsageError, match=r"^.{2,42} is not a date.*2027-03-01"):
        parse_day(text, TODAY)
