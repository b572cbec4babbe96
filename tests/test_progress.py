import contextvars
import io
import sys
import time
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

from mlstat import _progress
from mlstat.estimators import KernelDensity
from mlstat.simulations import repeat


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_shows_a_bar(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", 0)
    with _progress.progress("outer", 2), _progress.progress("inner", 2) as advance:
        advance()
    assert ("outer" in stream.getvalue()) == is_terminal
    assert "inner" not in stream.getvalue()


def test_a_notebook_has_a_watcher_only_when_its_front_end_takes_input():
    code = "from mlstat._progress import person_is_watching as w; print(w())"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    client = NotebookClient(notebook, kernel_name="python3")
    with client.setup_kernel():
        assert client.execute_cell(notebook.cells[0], 0).outputs[0].text == "False\n"
        client.kc.allow_stdin = True
        assert client.execute_cell(notebook.cells[0], 0).outputs[0].text == "True\n"


class Terminal(io.StringIO):
    def isatty(self):
        return True


class BrokenTerminal(Terminal):
    """It shows the bar once, and is then gone."""

    def write(self, text):
        if self.tell():
            raise BrokenPipeError
        return super().write(text)


def closed_stream():
    stream = io.StringIO()
    stream.close()
    return stream


def nested_work():
    def experiment(rng):
        time.sleep(0.03)  # long enough for the bar to redraw
        return KernelDensity("loo").fit(rng.normal(size=50)).bandwidth_

    return repeat(experiment, 20, 0).tolist()


def test_a_quick_call_prints_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    with _progress.progress("quick", 1) as advance:
        advance()
    assert not stream.getvalue()


def test_work_on_other_threads_shows_no_bars_of_its_own(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", 0)
    nested_work()
    lines = [line for line in stream.getvalue().split("\r") if line.strip()]
    assert {line.split(":")[0] for line in lines} == {"simulating"}


@pytest.mark.parametrize("make_stream", [BrokenTerminal, closed_stream, object, lambda: None])
def test_a_stream_that_does_not_work_fails_no_call(monkeypatch, make_stream):
    expected = nested_work()
    monkeypatch.setattr(sys, "stderr", make_stream())
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", 0)
    assert nested_work() == expected


def test_a_kernel_that_does_not_know_the_running_cell_fails_no_call(monkeypatch):
    """ipykernel 7.0.1 keeps it in a context variable, which a new thread lacks."""
    expected = nested_work()
    shell = SimpleNamespace(kernel=SimpleNamespace(get_parent=contextvars.ContextVar("cell").get))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    assert nested_work() == expected


def test_a_long_call_of_a_library_shows_that_time_passes(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", 0.1)

    def call():
        for _ in range(200):
            if not stream.getvalue():
                time.sleep(0.05)
        return stream.getvalue()

    assert "solving" in _progress.waiting_for(call, is_long=True)
