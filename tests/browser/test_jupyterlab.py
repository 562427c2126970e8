"""A student's first minutes: `course lab`, Run All, the demo, the stage and a widget."""

import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect
from viewing import all_in_view

from course_lib.paths import ROOT

QUIET = [
    "--no-browser",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@pytest.fixture
def lab(page, tmp_path):
    """The address and token of a JupyterLab of our own."""
    names = ["JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in names}
    command = [sys.executable, "-m", "course_tools", "lab", str(tmp_path / "work"), *QUIET]
    with open(tmp_path / "server.log", "w") as log:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        while (
            not (found := list((tmp_path / names[0]).glob("jpserver-*.json"))) or not found[0].stat().st_size
        ):
            assert process.poll() is None, (tmp_path / "server.log").read_text()
            time.sleep(0.2)
        server = json.loads(found[0].read_text())
        yield server["url"], server["token"]
    finally:
        process.terminate()
        process.wait(60)


def test_the_tour_runs_fits_a_small_laptop_and_responds(page, lab, photograph):
    expect.set_options(timeout=300_000)
    page.set_viewport_size({"width": 1366, "height": 768})
    page.add_init_script("""window.sent = []; const Socket = WebSocket;
        window.WebSocket = class extends Socket { constructor(...all) {
            super(...all); this.addEventListener("message", ({data}) => sent.push(data.byteLength ?? data.length));
        } }""")
    page.goto(f"{lab[0]}lab/tree/00_tour.ipynb?token={lab[1]}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    cells = "jupyterapp.shell.currentWidget.content.widgets"
    last_output = f"JSON.stringify({cells}.at(-1).model.toJSON().outputs)"
    page.wait_for_function(f"{last_output}.includes('0 of 1 point')", timeout=480_000, polling=1000)

    def scroll_to(text):
        script = """async text => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.sharedModel.source.includes(text));
            await notebook.scrollToItem(index + 1, 'end');
        }"""
        page.evaluate(script, text)

    scroll_to("show = run_demo")
    frame = page.locator(".jp-OutputArea iframe")
    demo = frame.content_frame
    expect(demo.locator(".stage.ready")).to_be_visible()
    frame.evaluate("frame => frame.scrollIntoView({block: 'center'})")
    expect(page.locator("#filebrowser")).to_be_visible()
    parts = [demo.locator(name) for name in ("#play", "#stage canvas", "#canvas")]
    assert all_in_view(page, *parts, within=page.locator(".jp-WindowedPanel-outer"))
    demo.get_by_label("Play itself").uncheck()
    demo.locator("#play").click()
    expect(demo.locator("#position")).not_to_have_value("0")
    photograph("demo")
    page.mouse.click(frame.bounding_box()["x"] - 30, 400)  # beside the player, where D D deletes a cell
    expect(demo.locator("#notice")).to_contain_text("lost the keyboard")
    assert demo.locator("body").evaluate("() => music.paused")

    scroll_to("explore(show_seed")
    stage = page.locator(".jupyter-widgets .stage.ready")
    stage.get_by_role("slider").fill("45")
    expect(stage.locator(".frame")).to_have_text("frame 45")
    before, so_far = (
        stage.locator("canvas").last.evaluate("canvas => canvas.toDataURL()"),
        page.evaluate("sent.length"),
    )
    page.locator(".noUi-handle").press("ArrowRight")
    expect(stage.locator(".title").last).to_have_text("seed 2")
    expect(stage.locator(".frame")).to_have_text(
        "frame 45"
    )  # the slider drives the stage, which keeps its place
    assert stage.locator("canvas").last.evaluate("canvas => canvas.toDataURL()") != before
    assert sum(page.evaluate("sent")[so_far:]) < 400_000  # neither three.js nor the figure came again
    photograph("widget")
    active = "jupyterapp.shell.currentWidget.content.activeCellIndex"
    stage.locator("canvas").last.click()
    before = page.evaluate(active)
    page.keyboard.press("Shift+Enter")
    page.wait_for_function(f"{active} == {before + 1}")


def test_the_start_page_follows_a_saved_notebook_and_opens_its_chapters(page, lab, tmp_path, photograph):
    expect.set_options(timeout=120_000)
    page.goto(f"{lab[0]}lab/tree/start.ipynb?token={lab[1]}")
    table = page.locator(".course-progress")
    expect(table).to_contain_text("You have 0 of")
    shutil.copy(ROOT / "solutions/04_fsq.ipynb", tmp_path / "work/my fsq.ipynb")
    expect(table).to_contain_text("You have 10 of")
    photograph("start")
    table.get_by_role("link", name="whole numbers").click()
    page.wait_for_function("jupyterapp.shell.currentWidget.title.label == 'my fsq.ipynb'")


def test_a_plotly_figure_turns_in_jupyterlab(page, lab, tmp_path, photograph):
    expect.set_options(timeout=120_000)
    code = """from course_lib.viz.interactive import plot_points
plot_points({"a path": [[0, 0, 0], [1, 2, 1], [2, 1, 3]]}, ["x", "y", "z"], "A path.", joined=True)"""
    notebook = nbformat.read(ROOT / "notebooks/00_tour.ipynb", as_version=4)
    notebook.cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(notebook, tmp_path / "work/plot.ipynb")
    page.goto(f"{lab[0]}lab/tree/plot.ipynb?token={lab[1]}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    scene = page.locator(".js-plotly-plot canvas")
    expect(scene).to_be_visible()
    eye = "document.querySelector('.js-plotly-plot').layout.scene.camera.eye.x"
    before, box = page.evaluate(eye), scene.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 150, box["y"] + 200, steps=5)
    page.mouse.up()
    page.wait_for_function(f"{eye} != {before}")
    photograph("plotly")
