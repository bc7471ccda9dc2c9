"""Query, draw and flush COUNT reports: python reports.py PORT USER PASSWORD SQL COUNT"""

import os
import sys
from pathlib import Path

import clickhouse_connect
import jinja2
import pygal

port, user, password, sql, count = sys.argv[1:]
page = jinja2.Template(
    """<!doctype html><title>{{ title }}</title><h1>{{ title }}</h1>{{ chart | safe }}<table>
<tr>{% for name in columns %}<th>{{ name }}{% endfor %}
{% for row in rows %}<tr>{% for cell in row %}<td>{{ cell }}{% endfor %}
{% endfor %}</table>""",
    autoescape=True,
)
client = clickhouse_connect.get_client(host="127.0.0.1", port=int(port), username=user, password=password)
Path("out").mkdir()
for customer in range(int(count)):
    result = client.query(sql, {"item": customer})
    chart = pygal.HorizontalBar(js=[], show_legend=False)
    chart.x_labels = [row[0] for row in result.result_rows]
    chart.add("", [row[1] for row in result.result_rows])
    drawn = chart.render(is_unicode=True, disable_xml_declaration=True)
    with Path(f"out/{customer}.html").open("w") as file:
        file.write(
            page.render(title=customer, chart=drawn, columns=result.column_names, rows=result.result_rows)
        )
        file.flush()
        os.fsync(file.fileno())
