"""catclf as a citizen of pipes, terminals and signals."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
from support import CAT, CATCLF, DRAWINGS, STARTER, put, refusal, run

import catclf
from catclf.cli import console
from catclf.cli.app import app

COMMANDS = typer.main.get_command(app).commands
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
ENDLESS = ["train", DRAWINGS, "--solver", "gd", "--iterations", "3000000"]


@pytest.fixture(autouse=True)
def _interruptible():
    """A background job ignores Ctrl-C, and so would every catclf that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def on_terminal(*words, interrupt_at=None):
    """All that a terminal would be sent, and the exit status."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": ""}
    with subprocess.Popen([CATCLF, *words], stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                screen += chunk
                if interrupt_at and interrupt_at in screen:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
    os.close(ours)
    return screen, process.returncode


def test_version_help_and_completion():
    assert run("--version").out == f"catclf {catclf.__version__}\n"
    assert "catclf train data/" in run("--help").out
    env = {"_CATCLF_COMPLETE": "complete_bash", "COMP_WORDS": "catclf train --features mo"}
    assert run(env=env | {"COMP_CWORD": "3"}).out.split() == ["mobilenet", "mobilenet-patches"]
    assert "No such option" in refusal("predict", "--\x1b[2J")


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_leaves_nothing(model):
    before = Path("catclf.h5").read_bytes()
    screen, status = on_terminal(*ENDLESS, "--report", "a.html", interrupt_at=b"Descending")
    assert (status, b"Traceback" in screen) == (130, False)
    assert os.listdir() == ["catclf.h5"]
    assert Path("catclf.h5").read_bytes() == before


def test_a_terminal_gets_colour_but_never_a_name_s_control_codes(model):
    put(CAT, "f/\x1b]0;title\x07.png")
    for options in ([], ["-0"], ["--json"]):
        screen, _ = on_terminal("predict", "f", *options)
        assert (b"\x1b[32mcat" in screen) == (options != ["--json"])
        assert b"\x1b]" not in screen
        assert b"\x07" not in screen


def test_ctrl_c_while_waiting_for_names(model):
    command = [CATCLF, "predict", CAT, "--files-from", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **PIPES) as process:
        assert process.stdout.readline().startswith(b"cat\t")
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_quietly(model):
    with subprocess.Popen([CATCLF, "predict", *[DRAWINGS] * 100], **PIPES) as process:
        assert process.stdout.readline().startswith(b"cat\t")
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("words", [("predict", CAT), ("info", "--json"), ("evaluate", DRAWINGS)])
def test_a_full_disk_is_an_error(words, model):
    with open("/dev/full", "w") as full:
        assert "no space left" in refusal(*words, stdout=full)


def test_predict_imports_only_what_it_needs(model):
    err = run("predict", CAT, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert "h5py" in imported
    heavy = {"pillow_heif", "onnxruntime", "matplotlib", "jinja2", "rich", "tqdm"}
    assert not imported & {*heavy, "catclf.training"}


@pytest.mark.parametrize(
    ("closed", "words", "cause"),
    [
        (0, ["predict", "-"], "stdin is closed"),
        (0, ["predict", "--files-from", "-"], "stdin is closed"),
        (1, ["predict", CAT], "stdout is closed"),
        (1, ["info"], "stdout is closed"),
    ],
)
def test_a_closed_stream_is_named(closed, words, cause, model):
    assert cause in refusal(*words, preexec_fn=lambda: os.close(closed))


def test_a_closed_stderr_changes_no_answer(model):
    assert run("predict", CAT, preexec_fn=lambda: os.close(2)).out.startswith("cat\t")


@pytest.mark.parametrize("debug", ["", "1"])
def test_a_bug_gives_its_traceback_on_request(debug, model):
    code = "import catclf.images.colour as c, catclf.__main__ as m; c.opaque = None; m.main()"
    env = os.environ | {"CATCLF_DEBUG": debug}
    result = subprocess.run([sys.executable, "-c", code, "predict", CAT], env=env, **PIPES)
    assert (result.returncode, b"Traceback" in result.stderr) == (2, bool(debug))
    assert b"bug in catclf" in result.stderr


def test_wildcards_are_expanded_on_windows(model):
    put(CAT, "a.png", "b.png")
    code = (
        "import os, types, typer.core, catclf.__main__ as m;"
        "typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); m.main()"
    )
    result = subprocess.run([sys.executable, "-c", code, "predict", "*.png"], **PIPES)
    assert sorted(result.stdout.split()[2::3]) == [b"a.png", b"b.png"]


def test_a_terminal_gets_one_summary_for_many_of_one_cause(model):
    Path("f").mkdir()
    for number in range(300):
        Path(f"f/{number}.jpg").touch()
    screen, status = on_terminal("predict", "f")
    assert (status, screen.count(b"\n")) == (2, 7)
    assert b"and 295 more: the file is empty" in screen
    assert b"300 inputs could not be read" in screen


def test_a_terminal_is_told_once_how_often_a_weak_model_is_wrong_and_gets_whole_words():
    assert b"wrong on" not in on_terminal("predict", CAT)[0]
    screen, piped = on_terminal("train", STARTER)[0].decode(), run("info").out
    assert max(map(len, piped.splitlines())) > 80
    shown = re.sub(r"\x1b\[\d*m", "", on_terminal("info")[0].decode())
    assert (shown.split(), max(map(len, shown.splitlines())) <= 80) == (piped.split(), True)
    assert "overfitting" in screen
    told = b" ".join(on_terminal("predict", CAT, CAT)[0].split())
    assert (told.count(b"wrong on"), b"use -m builtin" in told) == (1, True)
    assert run("predict", CAT).err == ""


def test_garbage_is_collected_after_the_start():
    code = (
        "import gc, time, catclf.cli.app, catclf.__main__ as m\n"
        "def run():\n"
        "    while not gc.isenabled(): time.sleep(0.05)\n"
        "    return 7\n"
        "catclf.cli.app.run = run; m.main()"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 7


@pytest.mark.parametrize(
    "crash",
    [
        "sys.modules['typer'] = None",
        "import catclf; catclf.load = lambda _: sys.exit(1)",
        "import catclf, ctypes; catclf.load = lambda _: ctypes.CDLL(None).exit(1)",  # as OpenBLAS
        "import catclf.cli.console as c; c.wrapped = None; sys.argv += ['-m', 'x']",
    ],
)
def test_no_crash_reads_as_no_cat(crash, model):
    code = f"import sys; {crash}; import catclf.__main__ as m; m.main()"
    assert subprocess.run([sys.executable, "-c", code, "predict", "-q", CAT]).returncode == 2


def test_help_into_a_closed_pipe_is_not_no_cat():
    reader, writer = os.pipe()
    os.close(reader)
    run("--help", stdout=writer, status=141)
    os.close(writer)


def test_a_terminal_that_has_no_size_is_written_to(model, monkeypatch):
    def no_console(_):  # as Windows answers for NUL, which it calls a terminal
        raise OSError(6, "The handle is invalid")

    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setattr(os, "get_terminal_size", no_console)
    line = "word " * 50
    assert console.wrapped(line, SimpleNamespace(isatty=lambda: True)) == line


def test_watch_warns_of_a_weak_model_as_predict_does():
    run("train", STARTER)
    assert b"wrong on" in b" ".join(on_terminal("watch", CAT)[0].split())
    assert run("watch", CAT).err == ""


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_that_takes_one_value_is_refused_twice(name):
    for option in COMMANDS[name].params:
        if option.param_type_name == "option" and not (option.is_flag or option.multiple):
            with pytest.raises(catclf.OptionError, match=option.opts[0]):
                COMMANDS[name].make_context(name, [option.opts[0], "1", option.opts[-1], "2"])
    assert "-m can be given only once" in refusal(name, "-mbuiltin", "--model=builtin-fast")
