"""Pages and figures."""

import io
import re
from xml.etree import ElementTree

import matplotlib.image

from fixedvq.report import Headline, Headlines, Notes, Page, Section, Table, draw


def page(text):
    figure = draw(text, lambda axes: axes.bar([text], [1]))
    blocks = [text, Table([text], [[text]], text), figure, Notes([text]), Headlines([Headline(text, text, text)])]
    return Page(text, [Section(text, blocks)], text).html()


def test_users_text_stays_text():
    html = page(r"<b>`<b>`$\frac$")
    assert "<b>" not in html
    assert re.search(r"<text[^>]*>&lt;b&gt;`&lt;b&gt;`\$\\frac\$</text>", html)


def test_a_page_is_the_same_each_time_whatever_the_users_matplotlib_settings():
    first = page("a")
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        assert page("a") == first
        assert matplotlib.rcParams["axes.facecolor"] == "black"


def test_a_page_fetches_nothing():
    assert set(re.findall(r'(?:src="|href="|url\(|@import )(#|data:|.)', page("a"))) == {"#", "data:"}


def test_a_table_aligns_numbers_to_the_right():
    table = Table(["name", "count", "share"], [["a", 1234567, 0.123456], ["long name", 5, None]], "Counts")
    assert table.text().splitlines() == [
        "Counts",
        "name           count   share",
        "a          1,234,567  0.1235",
        "long name          5       –",
    ]


def test_each_picture_is_also_an_svg_and_a_png_whose_name_stays_in_the_folder():
    def figure(name):
        return draw("", lambda axes: axes.plot([1, 2]), name=name, fit=False)

    made = Page("", [Section("Error rates", [figure(""), "text", figure(""), figure("../a/B")])])
    files = made.files()
    stems = ["figures/error-rates", "figures/error-rates_2", "figures/a-b"]
    assert list(files) == ["report.html", *(stem + suffix for stem in stems for suffix in (".svg", ".png"))]
    assert ElementTree.fromstring(files["figures/a-b.svg"]).tag == "{http://www.w3.org/2000/svg}svg"
    assert matplotlib.image.imread(io.BytesIO(files["figures/a-b.png"])).shape[:2] == (760, 1000)
    assert "figures/other/a-b.png" in made.files("other.html")


def test_a_table_too_wide_for_the_page_may_wrap_and_its_text_stays_text():
    def html(columns):
        return Page("", [Section("", [Table(["a.<b>"] * columns, [["1.0 (<b> to 2)"] * columns])])]).html()

    assert "<wbr>" not in html(2)
    assert "a.<wbr>&lt;b&gt;" in html(12)
    assert "1.0 <span>(&lt;b&gt; to 2)</span>" in html(12)
