"""The page's address, history, focus and clipboard, in both Chromium and Firefox."""

import os
import shutil

import pytest
from support import EXAMPLE, ROOT, cli, is_required, needs

webdriver = needs("selenium.webdriver")
Keys, wait = webdriver.Keys, needs("selenium.webdriver.support.wait")
Select = needs("selenium.webdriver.support.select").Select
PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    program, driver = map(shutil.which, PROGRAMS[request.param])
    if not (program and driver):
        (pytest.fail if is_required("programs") else pytest.skip)(f"needs {' and '.join(PROGRAMS[request.param])}")
    if request.param == "firefox":
        options, service, start = webdriver.FirefoxOptions(), webdriver.FirefoxService(driver), webdriver.Firefox
        program = os.path.realpath(program)
    else:
        options, service, start = webdriver.ChromeOptions(), webdriver.ChromeService(driver), webdriver.Chrome
        options.add_argument("--disable-background-networking")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
    options.add_argument("--headless")
    options.binary_location = program
    with start(options=options, service=service) as started:
        started.set_window_size(1200, 800)
        yield started


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    assert cli("score", EXAMPLE, "--html", folder / "run.html").code == 0
    assert cli("table", ROOT / "docs" / "sweep", "--baseline", "full", "--html", folder / "sweep.html").code == 0
    return {path.stem: path.as_uri() for path in folder.iterdir()}


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        browser.get("about:blank")
        browser.get(address)
        self.until(lambda: self.count)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def until(self, condition):
        wait.WebDriverWait(self.browser, 20, poll_frequency=0.05).until(lambda _: condition())

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    @property
    def count(self):
        return self.find("#count").get_attribute("textContent").partition(" ")[0]

    def is_on_screen(self, selector):
        top = self.browser.execute_script("return arguments[0].getBoundingClientRect().top", self.find(selector))
        return 0 <= top < self.browser.execute_script("return innerHeight")


def test_an_address_with_filters_opens_at_its_rows(browser, addresses):
    page = Page(browser, f"{addresses['run']}#task=T1.2&length=128k")
    assert page.count == "1"
    assert page.is_on_screen(".row")
    assert Page(browser, addresses["run"]).is_on_screen("h1")


def test_back_and_forward_go_through_the_filters(browser, addresses):
    page = Page(browser, addresses["run"])
    Select(page.find("#language")).select_by_value("English")
    Select(page.find("#task")).select_by_value("T4.1")
    page.find("#text").send_keys("no such text")
    page.until(lambda: page.count == "0")
    for count in ("1", "25", "50"):
        browser.back()
        page.until(lambda count=count: page.count == count)
    browser.forward()
    page.until(lambda: page.count == "25")
    assert page.find("#language").get_attribute("value") == "English"


def test_enter_on_a_cell_and_then_tab_reach_the_first_filter(browser, addresses):
    page = Page(browser, addresses["sweep"])
    for _ in range(2):  # the second time, the address does not change
        browser.execute_script("arguments[0].focus()", page.find("td.number a"))
        page.press(Keys.ENTER)
        page.until(lambda: browser.switch_to.active_element == page.find("#rows"))
        page.press(Keys.TAB)
        assert browser.switch_to.active_element == page.find("#filters select")


def test_a_copied_table_pastes_as_plain_numbers(browser, addresses):
    page = Page(browser, addresses["sweep"])
    page.find(".copy").click()
    page.until(lambda: page.find(".copy").text == "Copied")
    browser.execute_script("document.body.append(document.createElement('textarea'))")
    page.find("textarea").send_keys(Keys.CONTROL, "v")
    header, *lines = (line.split("\t") for line in page.find("textarea").get_attribute("value").splitlines())
    assert header == ["Run", "Average", "qasper", "hotpotqa", "musique", "triviaqa"]
    assert lines[0][:3] == ["drop_128", "15.28", "16.67"]
    assert lines[1][:3] == ["difference", "-56.94", "-53.33"]
    assert len([float(cell) for line in lines for cell in line[1:]]) == 13 * 5
