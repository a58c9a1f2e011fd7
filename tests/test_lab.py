"""A chapter in real JupyterLab, as `make lab` opens it and as the site offers it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
import pytest
from browser import ROOT
from plain import plain
from playwright.sync_api import expect

CHAPTER = ROOT / "book/frequency/04-removing-aliases.ipynb"
PATIENCE = 300  # seconds; every wait ends as soon as its condition holds
SETTINGS = {
    # Otherwise cells that are out of sight are not in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@contextmanager
def jupyterlab(folder, home, myst):
    """Serve a folder on a free loopback port, with all of Jupyter's state in home."""
    for name, settings in SETTINGS.items():
        write_json(home / f"settings/@jupyterlab/{name}.jupyterlab-settings", settings)
    disabled = {"disabledExtensions": {"jupyterlab-myst": not myst}}
    write_json(home / "config/labconfig/page_config.json", disabled)
    token = secrets.token_hex()
    env = os.environ | {
        "IPYTHONDIR": str(home / "ipython"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTER_TOKEN": token,
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL)
    try:
        deadline, port = time.monotonic() + PATIENCE, None
        while not port:
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
            for file in home.glob("runtime/jpserver-*.json"):
                with suppress(json.JSONDecodeError):  # it is still being written
                    port = json.loads(file.read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/{CHAPTER.name}?token={token}"
    finally:
        if server.poll() is None:
            family = [psutil.Process(server.pid)]
            family += family[0].children(recursive=True)
            server.terminate()  # it shuts its kernels down
            for process in psutil.wait_procs(family, timeout=30)[1]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            server.wait()


def run_all(page):
    page.wait_for_function(
        """() => {
            const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
            return context?.isReady && context.kernelDisplayStatus == 'idle';
        }"""
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait_for_function(
        """() => {
            const cells = [...jupyterapp.shell.currentWidget.model.cells]
                .filter(cell => cell.type == 'code');
            return cells.every(cell => cell.executionCount) || cells.some(
                cell => cell.outputs.toJSON().some(out => out.output_type == 'error'));
        }""",
        polling=1000,
    )
    return page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")


@pytest.mark.parametrize("myst", [True, False], ids=["source", "download"])
def test_a_chapter_runs_and_a_slider_redraws_its_figure(browser, tmp_path, myst):
    stored = nbformat.read(CHAPTER, 4)
    texts = [
        output.get("data", {}).get("text/plain", "")
        for cell in stored.cells
        for output in cell.get("outputs", [])
    ]
    notebook = plain(stored, ROOT / "book/reference/references.bib")
    if myst:
        notebook = stored
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            cell.update(outputs=[], execution_count=None)
    (folder := tmp_path / "work").mkdir()
    nbformat.write(notebook, folder / CHAPTER.name)

    with jupyterlab(folder, tmp_path, myst) as address, browser.new_page() as page:
        page.set_default_timeout(1000 * PATIENCE)
        soon = {"timeout": 1000 * PATIENCE}
        page.goto(address)
        outputs = [out for cell in run_all(page) for out in cell.get("outputs", [])]
        assert [out for out in outputs if out["output_type"] == "error"] == []
        assert [out for out in outputs if out.get("name") == "stderr"] == []
        assert sum("image/png" in out.get("data", {}) for out in outputs) == sum(
            text.startswith("<Figure") for text in texts
        )
        assert bool(page.locator(".jp-Notebook .myst").count()) == myst

        explorers = page.locator(".jp-OutputArea-output .widget-vbox")
        count = sum(text.startswith("<Explorer") for text in texts)
        expect(explorers).to_have_count(count, **soon)
        picture = explorers.first.locator("img")
        pixels = """img => img.decode().then(() => fetch(img.src))
            .then(reply => reply.bytes()).then(bytes => bytes.join())"""
        for slider in explorers.first.locator(".noUi-handle").all():
            before, source = picture.evaluate(pixels), picture.get_attribute("src")
            slider.press("ArrowLeft")
            expect(picture).not_to_have_attribute("src", source, **soon)
            assert picture.evaluate(pixels) != before
        assert explorers.first.locator(".noUi-handle").count() >= 2
