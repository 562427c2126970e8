"""The book in Chromium. COURSE_SITE names a whole build to check; without it, a small one is made."""

import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from viewing import all_in_view

from course_lib.paths import ROOT
from course_tools.site.book import build_site
from course_tools.site.contents import parts


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if built := os.environ.get("COURSE_SITE"):
        return Path(built).resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_CACHE", str(tmp_path_factory.mktemp("cache")))
        return build_site(
            tmp_path_factory.mktemp("site"), ["00_tour", "04_fsq", "05_hfsq", "15_simfiles"], library=False
        ).parent


@pytest.fixture
def visit(site, page):
    """Open a page of the site, served from a sub-folder. Console errors and requests to other hosts fail the test."""
    handler = functools.partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}/{site.name}/"
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.route(
            lambda url: home not in url, lambda route: (page.errors.append(route.request.url), route.abort())
        )
        expect.set_options(timeout=300_000)
        page.set_default_timeout(300_000)
        yield lambda name: page.goto(home + name)
        server.shutdown()
    assert page.errors == []


def test_no_link_is_dead_and_no_rubric_is_published(site):
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    pages = {path: page for path, page in pages.items() if "_static" not in path.parts}
    ids = {path: {tag["id"] for tag in page.select("[id]")} | {""} for path, page in pages.items()}
    dead = []
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if link.scheme or link.netloc:
                dead += [] if tag.name == "a" or link.scheme == "data" else [(path.name, link.geturl())]
            elif not target.is_file() or unquote(link.fragment) not in ids.get(target, {""}):
                dead.append((path.name, link.geturl()))
    assert len(pages) > 10 and dead == []
    assert [
        path for path in site.rglob("*.*") if path.suffix != ".whl" and b"Rubric (" in path.read_bytes()
    ] == []


def test_each_part_shows_maths_and_folded_hints_and_a_viewer_that_plays(site, page, visit):
    pages = {path.stem: path.read_text("utf-8") for path in site.glob("chapters/*.html")}
    for part, names in parts((ROOT / "README.md").read_text("utf-8"), list(pages)).items():
        lively = [name for name in names if 'class="live"' in pages[name]]
        assert lively, f"{part} has no live viewer"
        name = max(lively, key=lambda name: pages[name].count("<math"))
        visit(f"chapters/{name}.html")
        widths = page.eval_on_selector_all("math:not(details *)", "all => all.map(one => one.clientWidth)")
        assert all(widths) and (widths or len(names) == 1), name  # the tour needs no formula
        hint = page.locator(".exercise details p").first
        expect(hint).to_be_hidden()
        page.locator(".exercise summary").first.evaluate("summary => summary.click()")
        expect(hint).to_be_visible()
        for sound in page.locator("audio").element_handles():
            page.wait_for_function("sound => sound.duration > 1", arg=sound)

        live = page.locator(".player").first
        live.evaluate("live => live.scrollIntoView({behavior: 'instant', block: 'center'})")
        place = live.content_frame.get_by_role("slider").first
        play = live.content_frame.get_by_role("button", name="Play", exact=True)
        expect(play).to_be_visible()
        assert all_in_view(page, play, *live.content_frame.locator("canvas").all())
        play.click()
        expect(place).not_to_have_value("0")
        print(f"{part}: {name} shows {len(widths)} formulas, and its viewer plays.")


def test_the_front_page_has_the_demo_and_the_wheel(site, page, visit, photograph):
    visit("index.html")
    demo = page.locator(".player").content_frame
    expect(demo.locator(".stage.ready")).to_be_visible()
    assert all_in_view(page, *(demo.locator(name) for name in ("#play", "#stage canvas", "#canvas")))
    assert (
        site / page.get_by_role("link", name="Download the course").get_attribute("href")
    ).stat().st_size > 1e7
    photograph("front")


def test_a_widget_responds(page, visit):
    visit("chapters/05_hfsq.html")
    error = page.locator(".view.chosen pre")
    coarse_only = error.inner_text()
    page.get_by_label("stage 2").check()
    assert int(error.inner_text().split()[-2]) < int(coarse_only.split()[-2])


@pytest.mark.usefixtures("on_each_screen")
def test_chapter_4_s_sliders_move_a_step_at_a_time(page, visit, photograph):
    visit("chapters/04_fsq.html")
    seen = set()
    for digit, stop in [(0, 2), (0, 3), (0, 7), (2, 2), (2, 3)]:
        page.get_by_label(f"digit {digit}").fill(str(stop))
        seen.add(page.locator(".view.chosen img").get_attribute("src"))
    assert len(seen) == 5 and page.locator(".controls output").all_inner_texts() == ["1", "1", "3", "1"]
    photograph("sliders")


def test_search_puts_the_right_chapter_first_and_quotes_no_hint(page, visit):
    visit("search.html?q=straight-through")
    expect(page.locator("#search-results li a").first).to_contain_text("finite scalar quantisation")
    visit("search.html?q=plays+part+sg+method")
    expect(page.locator("#search-results .context").first).to_be_visible()
    assert "Hint" not in page.inner_text("#search-results") and "plays the part" not in page.inner_text(
        "#search-results"
    )


def test_on_a_phone_only_equations_code_and_figures_scroll_sideways(page, visit):
    page.set_viewport_size({"width": 390, "height": 800})
    names = ["index.html", "docs/data.html", "chapters/05_hfsq.html"]
    too_wide = [name for name in names if visit(name) and page.evaluate("document.body.scrollWidth") > 390]
    assert too_wide == []
    expect(page.locator(".highlight pre").first).to_have_css("white-space", "pre")
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 5).map(one => getComputedStyle(one).maskImage)"
    faded = page.eval_on_selector_all(".equation", cut)
    assert faded and "none" not in faded


def test_on_a_phone_tables_fit_and_the_page_s_contents_close_when_used(page, visit, photograph):
    page.set_viewport_size({"width": 390, "height": 800})
    fit = "[...document.querySelectorAll('table')].every(one => one.offsetWidth <= one.parentElement.clientWidth + 1)"
    for name in ("docs/papers.html", "about.html"):
        visit(name)
        page.wait_for_function(fit)
    page.locator(".secondary-toggle").click()
    link = page.locator("dialog[open] a").nth(1)
    heading = page.locator(f"{link.get_attribute('href')} > h2")
    link.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(heading).to_be_in_viewport()
    photograph("phone")


OVERFLOWING = """Reveal.getHorizontalSlides().flatMap((_, n) => {
  Reveal.slide(n);
  const slide = Reveal.getCurrentSlide();
  const outside = ({left, right, bottom}) => left < 0 || right > 1260 || bottom > 700;
  const parts = slide.querySelectorAll(":scope > :not(.notes), :scope > :not(.notes) math");
  const squeezed = [...slide.querySelectorAll("img")].some(picture => !picture.naturalWidth || picture.height < 250);
  return squeezed || [...parts].some(part => outside(part.getBoundingClientRect())) ? [slide.id] : [];
})"""


def test_every_slide_fits_with_its_notes_hidden_and_prints_on_one_page(site, page, visit):
    decks = sorted(path.relative_to(site).as_posix() for path in site.glob("docs/teaching/slides/*.html"))
    page.set_viewport_size({"width": 1280, "height": 720})
    for deck in decks:
        visit(deck)
        page.wait_for_function("document.fonts.ready.then(() => Reveal.isReady())")
        assert page.evaluate(OVERFLOWING) == [], deck
        assert page.locator(".notes math").count() and not page.locator(".notes:visible").count()
    count = page.evaluate("Reveal.getTotalSlides()")
    visit(decks[-1].replace("slides", "lectures"))
    page.get_by_text("to print as a PDF").click()
    expect(page.locator(".pdf-page")).to_have_count(count)
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == count


@pytest.mark.usefixtures("on_each_screen")
def test_from_a_folder_the_book_downloads_searches_and_frames_its_viewers(site, page):
    page.goto((site / "chapters/04_fsq.html").as_uri())
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the notebook").click()
    assert started.value.suggested_filename == "04_fsq.ipynb"
    assert Path(started.value.path()).read_bytes() == (site / "notebooks/04_fsq.ipynb").read_bytes()
    page.locator(".player").first.scroll_into_view_if_needed()
    viewer = page.locator(".player").first.content_frame
    expect(viewer.locator(".stage.ready")).to_be_visible(timeout=120_000)
    expect(viewer.locator("h1")).to_be_hidden()
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    expect(viewer.locator(".stage")).to_have_css("color-scheme", "dark", timeout=120_000)
    page.goto((site / "search.html").as_uri() + "?q=straight-through")
    expect(page.locator("#search-results .context").first).to_contain_text(
        "straight", ignore_case=True, timeout=120_000
    )
    assert not page.errors
