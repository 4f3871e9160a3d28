"""The page in headless Chromium."""

import shutil

import pytest
from support import EXAMPLE, HOSTILE, SHARED, cli, hostile_rows, is_required, needs, needs_data, write_lines

playwright = needs("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Chromium looks up its maker's hosts at every start, unless no name resolves.
OFFLINE = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
pytestmark = pytest.mark.skipif(not CHROMIUM and not is_required("programs"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page_of(browser, tmp_path):
    page, requests, errors = browser.new_page(viewport={"width": 360, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def open_page(*command):
        assert cli(*command, "--html", tmp_path / "page.html").code == 0
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield open_page
    assert (len(requests), errors) == (1, [])
    page.close()


def test_filters(page_of):
    page = page_of("score", EXAMPLE)
    assert (page.locator(".heat tbody tr").count(), page.locator("svg .series1 rect").count()) == (25, 7)
    page.select_option("#task", "T4.1")
    assert page.locator(".row:visible").count() == 2
    page.fill("#text", "有轨电车")
    assert page.inner_text("#count") == "1 shown"
    assert "matched" in page.inner_text(".row:visible")
    page.select_option("#task", "T2.1")
    assert page.locator(".row:visible").count() == 0


def test_hostile_text_stays_text(page_of, tmp_path):
    page = page_of(
        "compare", *(write_lines(tmp_path / f"{right}.jsonl", hostile_rows(right)) for right in (True, False))
    )
    assert all(text in page.inner_text("body") for text in HOSTILE if "\0" not in text)
    assert (page.evaluate("window.ran"), page.locator("script").count(), page.locator("img").count()) == (None, 1, 0)


@needs_data
@pytest.mark.parametrize(
    "command", ["score v1/qwen3-8b", "score v2/results", "score mini/example", "compare pro/model-a pro/model-b"]
)
def test_real_runs(page_of, command):
    name, *paths = command.split()
    page = page_of(name, *(SHARED / path for path in paths))
    assert page.locator(".row").count() == 200
    assert "Not available" not in page.inner_text("body")
