import shutil

from skulens_training import sweep
from tests.support.browser import browser_page
from tests.support.training import QUICK, write_split

HOSTILE = ["<img src=x onerror=alert(1)>", "牛奶 $\\x$", "a&b"]


def test_the_page_stands_alone_and_shows_names_as_text(tmp_path):
    data = write_split(tmp_path / "<i>data", [*HOSTILE, "d"])
    (data / "test/d").rename(data / "test/swapped")  # so that these two are confused
    (data / "test" / HOSTILE[0]).rename(data / "test/d")
    (data / "test/swapped").rename(data / "test" / HOSTILE[0])
    trials = sweep(data, tmp_path / "sweep", {"method": ["simclr", "supcon"]}, queries="test", **QUICK)
    alone = shutil.move(tmp_path / "sweep/report.html", tmp_path / "alone.html")
    shutil.rmtree(data)

    with browser_page() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(alone.as_uri())
        assert [url for url in requested if not url.startswith("data:")] == [alone.as_uri()]
        assert page.locator("tbody th").all_inner_texts() == ["untrained", "method=simclr", "method=supcon"]
        top1 = trials[1]["result"]["metrics"]["retrieval"]["top1"]
        assert page.locator("tbody tr").last.locator("td").first.inner_text() == f"{100 * top1:.1f}"
        assert set(page.locator(".pair").first.locator("b").all_inner_texts()) == {HOSTILE[0], "d"}
        assert page.get_by_role("heading", name="Audit of").inner_text().endswith("<i>data")
        widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
        assert len(widths) == 3 + 2 * page.locator(".pair").count() + 1
        assert min(widths) > 0
