import shutil
from pathlib import Path

import pytest

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
SOFTWARE_GL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@pytest.fixture
def page():
    """A page in headless Chromium. Its `errors` lists the exceptions that scripts have thrown."""
    programs = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if (program := next(programs, None)) is None:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS + SOFTWARE_GL)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(120_000)
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(error))
        yield page
        browser.close()


@pytest.fixture(params=["laptop", "phone"])
def on_each_screen(page, request):
    width = {"laptop": 1280, "phone": 390}[request.param]
    page.set_viewport_size({"width": width, "height": 800})


@pytest.fixture
def photograph(page, tmp_path):
    """Keep a screenshot in the test's folder; `--basetemp` chooses where that is."""
    return lambda name: page.screenshot(path=Path(tmp_path, f"{name}.png"))
