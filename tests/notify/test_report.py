"""`deliver`, against a real SMTP server."""

from datetime import date

import pytest

from lastgood import operations
from lastgood.notify import services
from lastgood.notify.report import subject
from tests.support.bot_api import Refusal

JOB = """
[jobs.sales]
schedule = "0 2 * * *"
command = 'cp made "$LASTGOOD_OUTPUT"'
output = "out/sales-{date}.csv"
"""
CSV = 'shop,total\n"<b>Smith & Co, Łódź",1200\nnorth,7\n'


def parts(mail):
    files = {one.get_filename(): one.get_payload(decode=True) for one in mail.walk() if one.get_filename()}
    return next(one for one in mail.walk() if one.get_content_type() == "text/html").get_content(), files


def test_a_failure_goes_by_mail(site, smtp, send):
    site.configure(f'[notify]\nurls = "{smtp.url}&to=ops@example.org"\n{JOB}').run("sales")
    send()
    ((to, mail),) = smtp.mails
    assert (to, mail["Subject"]) == (["ops@example.org"], "sales failed")
    assert "Rerun: lastgood run sales --date 2027-03-02" in mail.get_body().get_content()


def test_recipients_get_the_table_and_the_file_and_nobody_else_does(site, smtp, send):
    site.write("made", CSV)
    site.configure(
        f'[notify]\nurls = "{smtp.url}&to=ops@example.org&cc=chief@example.org"\n{JOB}'
        'deliver = { to = "ann+daily@example.org", subject = "Sales\\nof {date:%d %B}" }'
    ).run("sales")
    send()
    ((to, mail),) = smtp.mails
    body, files = parts(mail)
    assert (to, mail["Subject"]) == (["ann+daily@example.org"], "Sales of 02 March")
    assert (
        '<td align="left"><meta>&lt;b&gt;Smith &amp; Co, Łódź</td><td align="right"><meta>1200</td>' in body
    )
    assert files == {"sales-2027-03-02.csv": CSV.encode()}


@pytest.mark.parametrize(("asked", "mails"), [("false", 0), ("true", 1)])
def test_a_backfill_is_delivered_only_if_asked(site, smtp, send, asked, mails):
    site.write("made", CSV)
    site.configure(JOB + f'deliver = {{ to = ["{smtp.url}&to=a@example.org"], backfills = {asked} }}')
    assert site.run("sales", "2027-02-01").status == "succeeded"
    send()
    assert len(smtp.mails) == mails


def test_a_long_table_is_cut_and_a_large_file_left_out_and_both_are_said(site, smtp, send, monkeypatch):
    monkeypatch.setattr(services, "MAX_FILE", 100)
    site.write("made", "\ufeffshop;total\r\n" + "north;1,5\r\n" * 300)
    site.configure(JOB + f'deliver = {{ to = "{smtp.url}&to=a@example.org" }}').run("sales")
    send()
    body, files = parts(smtp.mails[0][1])
    assert body.count("<td") == 100 and "The first 50 of 300 rows." in body
    assert not files and "sales-2027-03-02.csv is not attached" in body


def test_a_report_reaches_the_chat_as_aligned_text_and_a_file(site, api, send):
    site.write("made", CSV)
    site.configure(api.toml() + JOB + 'deliver = { to = ["telegram"] }').run("sales")
    api.faults["sendDocument"] = [Refusal(500, "Internal Server Error")]  # the text does not go twice
    for _ in range(2):
        send()
        site.skip(minutes=1)
    assert api.messages[0].text.splitlines() == [
        "sales, 2027-03-02",
        "shop                 total",
        "<b>Smith & Co, Łódź   1200",
        "north                    7",
    ]
    assert api.messages[1].file == ("sales-2027-03-02.csv", CSV.encode())


def test_one_refused_recipient_of_a_url_does_not_bring_the_others_a_copy_at_each_retry(site, smtp, send):
    site.write("made", CSV)
    smtp.unknown = {"b@example.org"}
    url = f"{smtp.url}&to=a@example.org,b@example.org,c@example.org"
    site.configure(JOB + f'deliver = {{ to = "{url}" }}').run("sales")
    for round in range(4):
        if round == 2:
            assert sorted(to for to, _ in smtp.mails) == [["a@example.org"], ["c@example.org"]]
            smtp.unknown = set()
        send()
        site.skip(minutes=1)
    assert sorted(to for to, _ in smtp.mails) == [[f"{name}@example.org"] for name in "abc"]


def test_one_refused_recipient_does_not_delay_the_others(site, smtp, send):
    smtp.unknown = {"gone@example.org"}
    site.configure(f'[notify]\nurls = "{smtp.url}&to=gone@example.org,ops@example.org"\n{JOB}')
    for why in ("one", "two", "three"):
        operations.propose(site.project, "sales", why, {}, "me")
    send()
    assert len(smtp.mails) == 3


def test_people_are_told_once_of_a_report_that_does_not_get_through(site, web, send):
    web.status = lambda path, body: 200 if path == "/hook" else 500
    site.write("made", CSV)
    site.configure(web.toml() + JOB + f'deliver = {{ to = "json://{web.host}/s3cret" }}').run("sales")
    for _ in range(5):
        send()
        site.skip(hours=1)
    assert web.titles() == ["sales could not be delivered"]
    assert "s3cret" not in repr((web.taken, site.events))
    assert site.project.mask(f"json://{web.host}/s3cret") == "***"


@pytest.mark.slow
def test_the_tables_of_a_report_job_stand_in_the_body(site, smtp, send):
    site.write("shops.csv", CSV)
    site.configure(f"""
        [clickhouse.default]
        tables = {{ shops = "shops.csv" }}
        [jobs.sales]
        title = "Sales"
        output = "sales.html"
        deliver = {{ to = "{smtp.url}&to=a@example.org" }}
        queries = [{{ title = "By <shop>", sql = "SELECT shop, sum(total) AS sold FROM shops GROUP BY 1" }}]
    """).run("sales")
    send()
    body, files = parts(mail := smtp.mails[0][1])
    assert mail["Subject"] == "Sales, 2027-03-02" and files == {
        "sales.html": (site / "sales.html").read_bytes()
    }
    assert ">By &lt;shop&gt;</h3>" in body and '<td align="right"><meta>1,200</td>' in body


def test_the_mail_has_changes_tidy_decimals_and_a_plain_table_and_the_file_no_sql(site, smtp, send):
    site.configure(f"""
        [clickhouse.default]
        [jobs.sales]
        output = "sales.md"
        deliver = {{ to = "{smtp.url}&to=a@example.org", backfills = true }}
        validate = {{ unusual = "allow" }}
        sql = '''SELECT arrayJoin(['north', toString(toDayOfMonth({{date:Date}}))]) AS shop,
            toDecimal128('1691.985', 19) * toDayOfMonth({{date:Date}}) AS sold,
            toDecimal128(1, 19) / 3 AS third'''
    """)
    for day in ("2027-03-01", "2027-03-02"):
        site.run("sales", day)
        send()
    body, files = parts(mail := smtp.mails[-1][1])
    plain = next(one for one in mail.walk() if one.get_content_type() == "text/plain").get_content()
    assert plain.splitlines() == [
        "sales, 2027-03-02",
        "",
        "sales",
        "shop              sold           third",
        "north         3,383.97  (+100%)  0.333",
        "2      (new)  3,383.97           0.333",
        "In brackets: the change since 2027-03-01.",
        "No longer listed: 1.",
    ]
    assert ">3,383.97</td>" in body and ">(+100%)</td>" in body
    assert b"| 3383.97 | 0.3333333333333333333 |" in files["sales.md"] and b"SELECT" not in files["sales.md"]


def test_a_subject_takes_either_style_of_field_and_leaves_other_braces():
    assert (
        subject("{job} {{ date }} {date:%Y} {x}", "sales", date(2027, 3, 2), {})
        == "sales 2027-03-02 2027 {x}"
    )


def test_a_subject_takes_an_items_fields_as_text():
    item = {"customer_name": "{date} & {job}", "note": None}
    assert subject("For {Customer Name}{note}", "sales", date(2027, 3, 2), item) == "For {date} & {job}"


@pytest.mark.parametrize(
    ("deliver", "sent"),
    [
        (
            'to = "{email}", subject = "For {name}"',
            {("a@x.org", "For Ann Bcc: c@x.org"), ("b@x.org", "For Bo")},
        ),
        ('to = "{email}"', {("a@x.org", "use, 2027-03-02"), ("b@x.org", "use, 2027-03-02")}),
        ('to = "all@x.org"', {("all@x.org", "use (1), 2027-03-02"), ("all@x.org", "use (2), 2027-03-02")}),
    ],
)
def test_a_members_subject_has_only_its_own_fields(site, smtp, send, deliver, sent):
    site.configure(f"""
        notify.urls = "{smtp.url}&to=ops@example.org"
        [jobs.use]
        for_each = [
            {{ id = 1, email = "a@x.org", name = "Ann\\nBcc: c@x.org" }},
            {{ id = 2, email = "b@x.org", name = "Bo" }},
        ]
        command = "true"
        deliver = {{ {deliver} }}
    """).run("use")
    send()
    assert {(*to, mail["Subject"]) for to, mail in smtp.mails} == sent
