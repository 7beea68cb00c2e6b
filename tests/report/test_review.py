"""The review page, in real Chromium."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support import CAT, CATS, OTHER, OTHERS, need, put, records, run, run_json

from catclf import Prediction
from catclf._support.progress import silent
from catclf.report import review

ODD = [
    '</script><img src=x onerror="document.title=1">.png',
    '=1+1,"a";é\n%41.png',
    "caf\udce9.png",
]


@pytest.fixture
def page():
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url.split(":")[0]))
        page.on("pageerror", lambda error: page.errors.append(error))
        yield page
        browser.close()
        assert (set(page.requests) <= {"file", "data", "blob"}, page.errors) == (True, [])


def save(page):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "labels.csv"
    download.value.save_as("Downloads/labels.csv")
    return "Downloads/labels.csv"


def test_tick_save_train_and_the_corrected_pictures_are_right(page, network):
    network("patches")
    for source in CATS[:4] + OTHERS[:6]:
        put(source, f"Photos/{source.name}")
    # This user wants drawn cats, and also counts the first dog as one.
    wanted = {f"Photos/{source.name}" for source in CATS[:4] + OTHERS[:1]}
    found = records("Photos", "-m", "builtin", "--report", "review.html")
    wrong = [r["path"] for r in found if (r["label"] == "cat") != (r["path"] in wanted)]
    assert wrong

    page.goto(Path("review.html").resolve().as_uri())
    for path in wrong:
        page.get_by_label(f"Flip the label of {path}").click()
    page.reload()
    for button in page.locator(".rest").all():
        button.click()
    assert page.inner_text("#tally") == f"{len(wrong)} corrected, {10 - len(wrong)} confirmed"

    assert "Before teaching" in run("train", save(page), "--from", "builtin").out
    run("predict", "Photos", "--only", "cat", "--copy-to", "Album")
    assert {f"Photos/{name}" for name in os.listdir("Album")} == wanted


def test_keys_work_on_a_phone_s_width_and_names_stay_text(page, model, clip):
    put(CAT, *(f"f/{name}" for name in ODD))
    put(OTHER, "f/other.png")
    clip("f/visit.mp4", "...CCCC")
    Path("f/<b>empty.jpg").touch()
    run("predict", "f", "--report", "review.html", status=2)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("review.html").resolve().as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    text = page.inner_text("body")
    assert all(words in text for words in (ODD[0], "<b>empty.jpg", "clip at 2 s"))
    for key in ["ArrowRight", "f", "u", *["c", "ArrowRight"] * 4, "Space"]:
        page.keyboard.press(key)
    assert (page.inner_text("#tally"), page.title()[:6]) == ("1 corrected, 4 confirmed", "catclf")
    result = run_json("evaluate", save(page))
    assert (result["images"], result["skipped"], result["accuracy"]) == (5, 0, 0.8)


def test_the_page_stays_under_15_mb_and_says_what_it_left_out():
    noise = np.random.default_rng(0).integers(2, size=(200, 200, 3), dtype=np.uint8) * 255
    Image.fromarray(noise).save(name := "&" * 240 + ".bmp")
    page = review.Review("builtin", 0.5)
    for p in np.linspace(0, 1, 20_000).tolist():
        page.add(Prediction("cat" if p >= 0.5 else "non-cat", p, name, (0.1, 0.1, 0.9, 0.9)))
    page.write("a.html", silent)
    text = Path("a.html").read_text()
    assert 10_000_000 < len(text.encode()) < 15_000_000
    assert text.count("Left out: ") == 3
    assert text.index("P(cat) 0.500") < text.index("<h2>Cats") < text.index("<h2>Non-cats")
