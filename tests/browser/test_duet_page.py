import pytest
from playwright.sync_api import expect

from course_lib.motion.couples import studio_couple
from course_lib.music.studio import studio_song
from course_lib.viz.page import duet_page

TITLE, STAGE = "<script>alert('$x')</script> & Zoë", "document.getElementById('stage').stage"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    song, path = studio_song(0, 20), tmp_path_factory.mktemp("preview") / "duet.html"
    path.write_text(duet_page(TITLE, studio_couple(0, 20), song.samples, song.rate), "utf-8")
    return path.as_uri()


@pytest.mark.usefixtures("on_each_screen")
def test_the_stage_plays_to_its_music_and_its_controls_work(page, photograph, address):
    page.goto(address)
    page.wait_for_function(STAGE)
    assert page.inner_text("h1") == TITLE and page.inner_text(".legend").split() == ["leader", "follower"]
    still = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(f"{STAGE}.frameNow() > 10 && {STAGE}.clock instanceof Audio")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("slider").fill("300")
    expect(page.locator(".frame")).to_have_text("frame 300")
    assert page.locator("canvas").evaluate("canvas => canvas.toDataURL()") != still
    page.get_by_title("Speed").click()
    assert page.evaluate(f"[{STAGE}.clock.currentTime, {STAGE}.clock.playbackRate]") == [10, 0.5]

    page.locator("canvas").hover()
    page.mouse.wheel(0, -60)
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 10, "y": 100})
    assert page.evaluate(f"{STAGE}.view.zoom") == 1 and page.evaluate(f"{STAGE}.view.turn") > 1
    page.mouse.wheel(0, -60)  # now it has been clicked
    page.wait_for_function(f"{STAGE}.view.zoom > 1")
    turn = page.evaluate(f"{STAGE}.view.turn")
    page.get_by_title("Drag to pan").click()
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 150, "y": 20})
    assert page.evaluate(f"[{STAGE}.view.turn, {STAGE}.view.z < -0.5]") == [turn, True]  # down at the feet
    photograph("feet")
    page.get_by_title("Reset the view").click()
    assert page.evaluate(f"[{STAGE}.view.zoom, {STAGE}.view.turn, {STAGE}.view.z]") == [1, 0, 0]
    photograph("light")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".stage")).to_have_css("color-scheme", "dark")
    photograph("dark")

    host = page.locator("#stage")
    page.get_by_role("button", name="Play").click()
    host.evaluate("host => host.hidden = true")  # as JupyterLab hides a tab
    page.wait_for_function(f"{STAGE}.clock.paused")
    page.emulate_media(color_scheme="light")
    host.evaluate("host => host.hidden = false")
    expect(page.locator(".stage")).to_have_css("color-scheme", "light")
    page.get_by_role("button", name="Play").click()
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # as the browser hides one
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert page.evaluate(f"{STAGE}.clock.paused")
    assert not page.errors


def test_without_webgl_it_shows_a_picture(page, address):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(address)
    expect(page.locator(".note")).to_contain_text("needs WebGL")
    assert page.locator("img").evaluate("img => img.naturalWidth * img.clientWidth") > 0
