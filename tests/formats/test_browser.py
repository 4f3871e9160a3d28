"""The page in headless Chromium, used as a reader would use it."""

import re
import shutil

import pytest
from generated_runs import generated_rows
from support import (
    EXAMPLE,
    HOSTILE,
    ROOT,
    SHARED,
    cli,
    hostile_rows,
    is_required,
    needs,
    needs_data,
    pro_row,
    read_lines,
    v1_row,
    write_lines,
)

import lbmetrics as lb
from lbmetrics.formats.document import p_text
from lbmetrics.metrics.losses import CAUSES
from lbmetrics.metrics.outcomes import STATUSES

playwright = needs("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Chromium looks up its maker's hosts at every start, unless no name resolves.
OFFLINE = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
SWEEP = ROOT / "docs" / "sweep"
pytestmark = pytest.mark.skipif(not CHROMIUM and not is_required("programs"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page_of(browser, tmp_path):
    """Every page must fit a phone, load nothing, and log no error."""
    context = browser.new_context(
        viewport={"width": 360, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
    )
    page, requests, errors, path = context.new_page(), set(), [], tmp_path / "page.html"
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def open_page(*command):
        outcome = cli(*command, "--html", path)
        assert outcome.code == 0, outcome.err
        page.goto(path.as_uri())
        page.wait_for_selector(".row")
        unfold(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator(".scroll").evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth + 1)")
        return page

    yield open_page
    assert (requests, errors) == ({path.as_uri()}, [])
    context.close()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")


def expect_count(page, start):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{start}"))


def v2_rows(count, without_letter):
    replies = ["I cannot tell." if n < without_letter else "The correct answer is (A)" for n in range(count)]
    labels = {"answer": "A", "difficulty": "easy", "length": "short", "domain": "Code", "sub_domain": "Repo"}
    return [{"_id": str(n), "response": reply, **labels} for n, reply in enumerate(replies)]


def test_filters(page_of):
    page = page_of("score", EXAMPLE)
    assert (page.locator(".heat tbody tr").count(), page.locator("figure .series1 rect").count()) == (25, 7)
    assert page.locator("#task option").all_inner_texts()[-3:] == ["T10.2", "T11.1", "T11.2"]
    page.select_option("#task", "T4.1")
    assert page.locator(".row").count() == 2
    page.fill("#text", "有轨电车")
    expect_count(page, "1 of 50 rows")
    unfold(page)
    assert "matched" in page.inner_text(".row")
    page.select_option("#task", "T2.1")
    assert page.locator(".row").count() == 0


def test_a_warning_and_a_figure_lead_to_all_the_replies_with_no_letter(page_of, tmp_path):
    page = page_of("score", write_lines(tmp_path / "run.jsonl", v2_rows(503, 60)))
    assert "All 503 rows are here" in page.inner_text("#rows")
    for link in (".warnings li:has-text('No letter') a", "a:text('Replies with no letter')"):
        page.click(link)
        expect_count(page, "60 of 503")
        page.click("text=Clear the filters")
        expect_count(page, "503 of 503")


def test_each_warning_leads_to_as_many_rows_as_it_counts(page_of, tmp_path):
    replies = ["Paris", "", *["Paris</s>"] * 2, *["<think>Paris"] * 3, *["Paris\nQuestion: Why?\nAnswer: So"] * 4]
    page = page_of("score", write_lines(tmp_path / "qasper.jsonl", [v1_row(reply) for reply in replies]))
    for count, words in enumerate(("blank in 1 of", "leaked into 2 of", "answer in 3 of", "question in 4 of"), 1):
        page.click(f".warnings li:has-text('{words}') a")
        expect_count(page, f"{count} of 11")


def test_a_page_says_what_it_has_no_room_for(page_of, monkeypatch):
    monkeypatch.setattr("lbmetrics.results.cards.MOST_ROWS", 20)
    monkeypatch.setattr("lbmetrics.results.cards.BUDGET_BYTES", 0)
    page = page_of("score", EXAMPLE)
    assert re.search(r"Only 20 of the 50 rows are here.* 0 have their text", page.inner_text("#rows"))
    assert "did not fit into the page" in page.inner_text(".row")


def test_a_search_looks_only_at_replies(page_of, tmp_path):
    rows = [pro_row(n, prediction="I think B" if n < 2 else "B", answer=["think"]) for n in range(5)]
    page = page_of("score", write_lines(tmp_path / "thinking.jsonl", rows))
    page.fill("#text", "THINK")
    expect_count(page, "2 of 5")


def test_two_runs_of_a_sweep_are_compared_as_compare_does(page_of):
    prefix = "mistral-7B-instruct-v0.2_"
    page = page_of("table", *(f"{prefix}{folder.name}={folder}" for folder in SWEEP.iterdir()))
    assert "keep_128" in page.locator("#run option").all_inner_texts()
    page.select_option("#run", f"{prefix}keep_128")
    page.select_option("#against", f"{prefix}full")
    assert f"A is {prefix}keep_128, and B is {prefix}full." in page.inner_text("#pair")
    comparison = lb.compare([SWEEP / "keep_128", SWEEP / "full"])
    pairs = [*comparison.pairs, *(pair for pair in comparison.breakdowns if pair.breakdown == "dataset")]
    assert column(page, "#pair", "A - B") == [f"{100 * pair.difference:+.2f}" for pair in pairs]
    assert column(page, "#pair", "p") == [p_text(pair.p_value) for pair in pairs]
    for change, count in (("worse", pairs[0].losses), ("better", pairs[0].wins)):
        page.select_option("#change", change)
        expect_count(page, f"{count} of 27")
    page.click("#pair th:has-text('A - B')")
    assert column(page, "#pair", "Dataset") == ["musique", "qasper", "Overall", "hotpotqa", "triviaqa"]


def column(page, within, label):
    return [text.strip() for text in page.locator(f"{within} td[data-label='{label}']").all_text_contents()]


def test_a_sorted_table_keeps_each_difference_under_its_run(page_of):
    page = page_of("table", SWEEP, "--baseline", "full")
    page.click("section:has(.copy) th:has-text('Average')")
    assert column(page, "section:has(.copy)", "Average")[:3] == ["72.22*", "67.78*", "-4.44"]
    page.click("section:has(.copy) th:has-text('Average')")
    assert column(page, "section:has(.copy)", "Average")[:2] == ["15.28*", "-56.94↓"]


def test_a_finger_cannot_miss_a_cell_and_badges_stay_whole(page_of):
    page = page_of("table", SWEEP)
    for cell in (page.locator("section:has(.copy) td.number").nth(1), page.locator(".heat td.number").first):
        page.click("text=Clear the filters")
        cell.click(position={"x": 2, "y": 2})
        expect(page.locator("#task")).to_have_value("qasper")
    assert page.locator(".badge").evaluate_all("all => all.every(badge => badge.offsetHeight < 30)")


@pytest.mark.parametrize("path", [EXAMPLE, SWEEP / "full"], ids=["pro", "v1"])
def test_cells_and_figures_lead_to_their_rows(page_of, path):
    page = page_of("score", path)
    cell = page.locator(".heat td.number a").first
    cell.click()
    expect(page.locator("#length")).not_to_have_value("")
    scores = list(map(float, page.locator(".row summary b").all_inner_texts()))
    assert sum(scores) / len(scores) == pytest.approx(float(cell.inner_text()), abs=0.6)
    figures = page.locator(".figures tbody tr").evaluate_all(
        "rows => rows.map(row => [row.querySelector('a').hash, row.lastElementChild.textContent.trim()])"
    )
    for link, questions in figures:
        page.evaluate(
            "link => new Promise(done => { onhashchange = done; location.hash = link + '&' + Math.random() })", link
        )
        assert (link, page.inner_text("#count").split()[0]) == (link, questions)


@pytest.mark.parametrize(("reply", "cause"), [("答案：B", "marker_missing"), ("<think>It may be", "reasoning_cut_off")])
def test_a_card_gives_its_cause(page_of, tmp_path, reply, cause):
    rows = [pro_row("lost", prediction=reply, answer=["B"], language="Chinese"), pro_row("won")]
    page = page_of("score", write_lines(tmp_path / "run.jsonl", rows))
    page.select_option("#cause", cause)
    expect_count(page, "1 of 2")
    unfold(page)
    assert page.locator(".badge").all_inner_texts() == ["Chinese", cause]
    assert all(sentence in page.inner_text(".row") for sentence in (CAUSES[cause].description, CAUSES[cause].cure))


def test_a_card_past_the_limit_of_rouge_lists_no_words(page_of, tmp_path):
    row = v1_row(" ".join(f"w{n}" for n in range(1500)), ["w0 and more"])
    page = page_of("score", write_lines(tmp_path / "gov_report.jsonl", [row]))
    assert STATUSES["rouge_too_long"] in page.inner_text(".row")
    assert not {"missing", "extra", "recall"} & set(page.locator("dt").all_inner_texts())


def test_a_heading_is_the_mean_of_the_repeats_under_it(page_of, tmp_path):
    def run(letters):
        rows = [pro_row(prediction=f"[Answer]\n{letter}", bon_idx=n) for n, letter in enumerate(letters, 1)]
        return write_lines(tmp_path / f"{letters}.jsonl", rows)

    page = page_of("compare", run("AAB"), run("BCA"))
    assert page.inner_text(".row summary b") == "66.7 (mean of 3) against 33.3 (mean of 3)"
    scores = [float(text.split()[-1]) for text in page.locator(".row h3").all_inner_texts()]
    assert scores == [100, 100, 0, 0, 0, 100]


@pytest.mark.parametrize("command", ["compare", "table"])
def test_three_runs_have_one_table_to_copy_and_changes_for_any_pair(page_of, command):
    names = ["drop_128", "full", "keep_512"]
    page = page_of(command, *(SWEEP / name for name in names))
    page.click(".copy")
    expect(page.locator(".copy")).to_have_text("Copied")
    header, *lines = (line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").splitlines())
    assert {line[0]: line[header.index("qasper")] for line in lines} == dict(
        zip(names, ("16.67", "70.00", "63.33"), strict=True)
    )
    page.select_option("#run", "keep_512")
    page.select_option("#against", "drop_128")
    expect_count(page, r"\d+ of \d+ changed questions")
    unfold(page)
    assert [text.split(":")[0] for text in page.locator(".row h3").all_inner_texts()[:2]] == ["keep_512", "drop_128"]


def test_several_scored_runs_share_a_table(page_of, tmp_path):
    page = page_of("score", *(write_lines(tmp_path / f"run{n}.jsonl", v2_rows(10, n)) for n in (5, 1)))
    assert page.inner_text(".lead").startswith("run1 scores 90.0")
    page.click("section:has(.copy) a:text('50.0*')")
    expect(page.locator("#run")).to_have_value("run5")


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        (("score", SWEEP / "full"), r"full scores 72\.22"),
        (("compare", SWEEP / "drop_128", SWEEP / "full"), r"full \(72\.22\) is better than drop_128 .* is significant"),
        (("table", SWEEP), r"full is the best run, with 72\.22\.\s+The next, keep_2048, .* significant"),
    ],
)
def test_the_lead(page_of, command, pattern):
    lead = page_of(*command).inner_text(".lead")
    assert re.match(pattern, lead)
    assert "not comparable with published numbers" in lead
    assert "full scores lowest on musique (43.3)" in lead


def test_the_curve_of_v1_has_the_same_datasets_at_every_length(page_of, tmp_path):
    write_lines(tmp_path / "run" / "qasper.jsonl", [v1_row(length=length) for length in (100, 5000, 9000)] * 5)
    write_lines(tmp_path / "run" / "musique.jsonl", [v1_row("Rome", length=9000)] * 5)
    page = page_of("score", tmp_path / "run")
    assert [tip.split()[2] for tip in page.locator("svg title").all_text_contents()] == ["100.00"] * 3
    assert "those are qasper." in page.inner_text("main")
    assert [point.score for point in lb.analysis.length_curve(lb.evaluate(tmp_path / "run"))] == [1, 1, 1]


def test_going_back_restores_the_filters_and_their_rows(page_of):
    page = page_of("score", EXAMPLE)
    page.select_option("#task", "T4.1")
    for leave in (lambda: page.goto("about:blank"), lambda: page.click("text=Clear the filters")):
        leave()
        page.go_back()
        expect_count(page, "2 of 50")
        expect(page.locator("#task")).to_have_value("T4.1")


def test_the_page_does_not_tell_where_its_input_is(page_of, tmp_path):
    path = write_lines(tmp_path / "private" / "runs" / "run.jsonl", [*read_lines(EXAMPLE), {"id": "broken"}])
    page = page_of("score", path, "--skip-bad-rows")
    assert "run.jsonl" in page.inner_text(".warnings")
    assert "private" not in page.content()


def test_hostile_text_stays_text(page_of, tmp_path):
    names = {True: "=<img src=x>&#", False: "b"}
    runs = (write_lines(tmp_path / f"{name}.jsonl", hostile_rows(right)) for right, name in names.items())
    page = page_of("compare", *runs)
    assert all(text in page.inner_text("body") for text in HOSTILE if "\0" not in text)
    page.click(".copy")
    expect(page.locator(".copy")).to_have_text("Copied")
    assert "\n'=<img src=x>&#\t" in page.evaluate("navigator.clipboard.readText()")
    page.select_option("#difficulty", HOSTILE[0])
    page.reload()
    expect_count(page, "1 of")
    assert (page.evaluate("window.ran"), page.locator("script").count(), page.locator("img").count()) == (None, 1, 0)


@needs_data
@pytest.mark.parametrize(
    "command",
    [
        "score v1/qwen3-8b",
        "score v2/results",
        "score mini/example",
        "compare pro/model-a pro/model-b",
        "table v1/phi-2 v1/qwen3-8b",
    ],
)
def test_real_runs(page_of, command):
    name, *paths = command.split()
    page = page_of(name, *(SHARED / path for path in paths))
    assert re.search(r"All [\d,]+ rows are here", page.inner_text("#rows"))
    assert page.locator(".row").count() == 100
    assert "Not available" not in page.inner_text("body")
    assert str(SHARED) not in page.content()


def letters(tmp_path, name, right, count=40):
    rows = [pro_row(n, prediction=f"[Answer]\n{'A' if n < right else 'B'}", token_length="8k") for n in range(count)]
    return write_lines(tmp_path / f"{name}.jsonl", rows)


def copied(page):
    page.click(".copy")
    expect(page.locator(".copy")).to_have_text("Copied")
    return [line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").splitlines()]


def test_an_unranked_run_sorts_last_and_its_copy_says_so(page_of, tmp_path):
    page = page_of("table", letters(tmp_path, "begun", 2, 2), letters(tmp_path, "a", 10), letters(tmp_path, "b", 30))
    for order in (["b", "a", "begun"], ["a", "b", "begun"]):
        page.click("section:has(.copy) th:has-text('Overall')")
        assert column(page, "section:has(.copy)", "Run") == order
    assert [line[-1] for line in copied(page)] == ["Note", "", "", "Not ranked (incomplete): Overall, T3"]


def test_two_values_of_p_are_each_named(page_of, tmp_path):
    page = page_of("compare", *(letters(tmp_path, f"run{right}", right) for right in (10, 15, 16, 30)))
    page.locator("section:has-text('Each pair') tbody a").first.click()
    expect(page.locator("#pair summary")).to_have_text(re.compile("uncorrected p"))
    assert "Holm" in page.inner_text("section:has-text('Each pair')")


def test_a_comparison_on_shared_questions_shows_no_others(page_of, tmp_path):
    page = page_of("compare", letters(tmp_path, "long", 8), letters(tmp_path, "short", 5, 10), "--shared")
    assert "over the 10 questions" in page.inner_text(".lead")
    assert [text.strip() for text in page.locator(".heat td:last-child").all_inner_texts()] == ["+30", "80", "50"]
    assert "All 20 rows" in page.inner_text("#rows")


def test_many_warnings_are_in_view(browser, tmp_path):
    replies = ["", "Paris</s>", "<think>Paris", "Paris\nQuestion: Why?"]
    write_lines(tmp_path / "run" / "qasper.jsonl", [v1_row(reply) for reply in replies])
    write_lines(tmp_path / "run" / "timings.jsonl", [{"seconds": 1}])
    assert cli("score", tmp_path / "run", "--html", tmp_path / "page.html").code == 0
    (page := browser.new_page()).goto((tmp_path / "page.html").as_uri())
    assert [warning.is_visible() for warning in page.locator(".warnings li").all()] == [True] * 7
    page.close()


def test_the_keyboard_reaches_the_replies_and_keeps_its_place(page_of, tmp_path):
    page = page_of("score", letters(tmp_path, "run", 0, 120))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#rows")).to_be_focused()
    page.locator("#more").press("Enter")
    expect(page.locator(".row summary").nth(100)).to_be_focused()


def test_clearing_the_filters_keeps_the_pair(page_of):
    page = page_of("table", SWEEP)
    for name, value in (("run", "keep_128"), ("against", "full"), ("task", "qasper")):
        page.select_option(f"#{name}", value)
    page.click("text=Clear the filters")
    expect_count(page, "27 of 27 changed")
    assert [page.input_value(f"#{name}") for name in ("run", "against", "task")] == ["keep_128", "full", ""]


@pytest.mark.parametrize("name", ["cause", "warning", "run", "domain"])
def test_an_address_that_no_row_fits_says_so(page_of, name):
    page = page_of("score", EXAMPLE)
    page.evaluate("name => { location.hash = `${name}=ran_on` }", name)
    expect_count(page, rf"0 of \d+ rows\. No row has the {name} “ran_on”")
    page.click("text=Clear the filters")
    expect_count(page, r"50 of 50 rows\.$")


def test_a_charts_names_are_whole_and_a_heat_maps_headers_stay(page_of, tmp_path):
    names = [f"{model}-{'instruct-' * 8}{budget}" for model, budget in (("a", 1), ("a", 2), ("b", 1))]
    page = page_of("table", *(f"{name}={EXAMPLE}" for name in names))
    assert page.locator(".legend li").all_inner_texts() == names
    assert page.locator(".legend li").evaluate_all("all => all.every(item => item.scrollWidth <= item.clientWidth)")
    heat_map = page.locator(".heat").first
    heat_map.locator("tbody tr").nth(15).evaluate("row => row.scrollIntoView()")
    expect(heat_map.locator("thead")).to_be_in_viewport(ratio=0.9)


def test_a_page_gives_rulers_effective_length_and_pros_repeats(page_of, tmp_path):
    page = page_of("score", write_lines(tmp_path / "ruler.jsonl", generated_rows("ruler", size=2)))
    assert "The effective length" in page.inner_text(".lead")
    page = page_of("score", write_lines(tmp_path / "pro.jsonl", [pro_row(bon_idx=n) for n in (1, 2)]))
    assert page.locator(".badge").all_inner_texts() == ["repeat 1", "repeat 2"]
