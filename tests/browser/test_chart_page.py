import numpy as np
import pytest

from course_lib.music.audio import encode_audio
from course_lib.music.studio import studio_song
from course_systems.itgpt.chart import Chart, Song, steady
from course_systems.itgpt.plots import chart_page

TITLE = "<script>alert('$x')</script> & Zoë"


@pytest.fixture
def go_to(page, tmp_path):
    """Start a game. `go_to` holds the music still at a time, so that a busy computer cannot make a key late."""
    # A left tap at 2 s, a down tap at 3 s, a right hold from 4 to 5 s and an up hold from 6 to 8 s.
    chart = Chart(48 * np.array([2, 3, 4, 5, 6, 8]), np.array([1, 4, 128, 192, 32, 48]), 3, steady(60))
    music = studio_song(0, 12, 120, "house")
    text = chart_page(
        Song(TITLE, "The band", (chart, chart)), encode_audio(music.samples, music.rate, "ogg"), "ogg"
    )
    (tmp_path / "preview.html").write_text(text, "utf-8")
    page.goto((tmp_path / "preview.html").as_uri())
    assert page.inner_text("h1") == TITLE
    counting = "() => { element('play').click(); return [state, music.paused, now() < -1.5]; }"
    page.click("h1")
    page.evaluate("music.playbackRate = 0")
    assert page.evaluate(counting) == ["counting", True, True]
    page.wait_for_function("state === 'playing' && !music.paused")

    def go(seconds):
        page.evaluate(f"music.currentTime = {seconds}")
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    yield go
    assert not page.errors


def test_keys_are_judged_by_the_music_and_the_end_shows_the_result(page, go_to, photograph):
    go_to(2.02)
    page.keyboard.press("ArrowLeft")
    go_to(3)
    page.keyboard.press("ArrowUp")  # the wrong panel
    go_to(4.07)
    page.keyboard.down("KeyK")
    go_to(4.4)
    photograph("holding")
    go_to(5)
    page.keyboard.up("KeyK")
    go_to(5.88)
    page.keyboard.press("ArrowUp")  # early, and let go at once
    go_to(11.8)
    page.evaluate("music.playbackRate = 1")
    page.wait_for_function("state === 'over'")
    assert set(page.evaluate("Object.values(score)")) == {1}
    assert page.inner_text("#headline") == f"{100 * (5 + 4 + 2 + 5 - 2 - 3) / 30:.1f}%"
    assert "Best combo 2" in page.inner_text("#notice")
    photograph("result")
    page.get_by_role("button", name="Restart").click()
    assert page.evaluate("[music.currentTime < 1, percent(), bestCombo]") == [True, "0.0%", 0]


@pytest.mark.usefixtures("on_each_screen")
def test_play_at_the_end_of_the_bar_starts_again_with_every_arrow(page, go_to):
    page.click("#play")
    page.locator("#position").evaluate(
        "bar => { bar.value = bar.max; bar.dispatchEvent(new Event('input')); }"
    )
    page.click("#play")
    assert page.evaluate("[music.currentTime < 1, arrows.length, running()]") == [True, 4, True]


def test_mashing_earns_nothing(page, go_to):
    for seconds in (2, 3):
        go_to(seconds)
        for key in "dfjk":
            page.keyboard.press(key)
    assert page.evaluate("[score.Perfect, score.Stray, percent()]") == [2, 6, "0.0%"]


def test_a_touch_steps_on_its_column(page, go_to):
    go_to(3)
    place = page.evaluate("({left, size} = layout(), {x: left + 1.5 * size, y: 200})")
    page.locator("canvas").click(position=place)
    assert page.evaluate("[score.Perfect, score.Stray, down]") == [1, 0, [False] * 4]


@pytest.mark.parametrize("control", ["#delay", "#chart", "#position", "#speed"])
def test_arrow_keys_play_on_whichever_control_was_clicked(page, go_to, control):
    go_to(2)
    page.keyboard.press("ArrowLeft")
    page.focus(control)
    go_to(3)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    page.keyboard.press("ArrowDown")
    settings = "['delay', 'speed'].map(id => element(id).value) + ',' + element('chart').selectedIndex"
    assert page.evaluate(f"[score.Perfect, state, {settings}]") == [2, "paused", "0,5.5,0"]
