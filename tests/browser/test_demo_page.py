from course_lib.showcase.acts import studio_act
from course_lib.showcase.page import show_page
from course_lib.showcase.show import put_on

PICTURES = "['couple', 'robot', 'canvas'].map(id => document.getElementById(id).toDataURL())"


def test_all_three_parts_of_the_demo_move_with_the_music(page, photograph, tmp_path):
    (tmp_path / "index.html").write_text(show_page(put_on(studio_act(203, 8))), "utf-8")
    page.goto((tmp_path / "index.html").as_uri())
    page.wait_for_function("shownFrame === 0 && music.duration > 7")
    still = page.evaluate(PICTURES)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("music.currentTime > 2 && score.Perfect > 0")
    page.get_by_role("button", name="Pause").click()
    page.wait_for_function("music.paused && shownFrame === Math.round(30 * music.currentTime)")
    assert all(now != before for now, before in zip(page.evaluate(PICTURES), still, strict=True))
    assert not page.errors
    photograph("demo")
