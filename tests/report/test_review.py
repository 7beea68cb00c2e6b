"""The review page, in real Chromium and Firefox."""

import csv
import os
import shutil
from glob import glob
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from support import CAT, CATS, OTHER, OTHERS, need, put, records, run, run_json, scene

from catclf import Prediction
from catclf._support.progress import silent
from catclf.features.sets import PIXELS
from catclf.report import review
from catclf.scoring.stages import Score, Scorer
from catclf.training import starting

ODD = [
    '</script><img src=x onerror="document.title=1">.png',
    '=1+1,"a";é\n%41.png',
    "caf\udce9.png",
]
BLIND = Scorer((starting.untrained(PIXELS),))


@pytest.fixture(scope="module")
def chromium():
    need("chromium")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=shutil.which("chromium")))
        browser.close()


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        schemes, errors = set(), []
        context.on("request", lambda request: schemes.add(request.url.split(":")[0]))
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert (schemes <= {"file", "data", "blob"}, errors) == (True, [])


def written(answers, model="builtin", scorer=BLIND):
    """The address of a page of these paths and probabilities, each perhaps with a box and time."""
    page = review.Review(model, scorer, 0.5)
    for path, p, *more in answers:
        page.add(Prediction("cat" if p >= 0.5 else "non-cat", p, path, *more))
    page.write("review.html", silent)
    return Path("review.html").resolve().as_uri()


def three():
    for name, source in zip("abc", CATS, strict=False):
        put(source, f"deep/folder/{name}.png")
    return [("deep/folder/a.png", 0.55), ("deep/folder/b.png", 0.4), ("deep/folder/c.png", 0.7)]


def tile(page, name):
    return page.locator(".tile").filter(has=page.locator(f'[title$="{name}"]'))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def save(page, anyway=False):
    with page.expect_download() as download:
        page.click("#save")
        if anyway and page.is_visible("#anyway"):
            page.click("#anyway")
    assert download.value.suggested_filename == "labels.csv"
    download.value.save_as("Downloads/labels.csv")
    page.click("#saved .close")
    return "Downloads/labels.csv"


def table(path):
    with open(path, newline="") as file:
        return {
            Path(r["path"]).name: f"{r['label']} {r['time']}".strip() for r in csv.DictReader(file)
        }


def test_label_save_train_and_the_corrected_pictures_are_right(page, network):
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
        button(tile(page, path), "Cat" if path in wanted else "Not a cat").click()
    page.reload()
    for rest in page.locator(".rest").all():
        rest.click()
    assert page.inner_text("#tally") == f"10 labelled, {len(wrong)} against the model"

    labels = save(page, anyway=True)  # these drawings are as alike as a camera's frames
    assert "Before teaching" in run("train", labels, "--from", "builtin", "--force").out
    run("predict", "Photos", "--only", "cat", "--copy-to", "Album")
    assert {f"Photos/{name}" for name in glob("*", root_dir="Album")} == wanted


def test_keys_work_on_a_phone_s_width_and_names_stay_text(page, model, clip):
    for source, name in zip(CATS, ODD, strict=False):
        put(source, f"f/{name}")
    put(OTHER, "f/other.png")
    clip("f/visit.mp4", "...CCCC")
    Path("f/<b>empty.jpg").touch()
    run("predict", "f", "--report", "review.html", status=2)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("review.html").resolve().as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    text = page.inner_text("body")
    assert all(words in text for words in ("<img src=x", "<b>empty.jpg", "clip at 2 s"))
    for key in ["ArrowRight", "n", "x", *["c", "ArrowRight"] * 5]:
        page.keyboard.press(key)
    assert page.inner_text("#tally") == "5 labelled, 1 against the model"
    assert page.title().startswith("catclf")
    result = run_json("evaluate", save(page))
    assert (result["images"], result["skipped"], result["accuracy"]) == (5, 0, 0.8)


def test_ordinary_gestures_change_no_label(page):
    page.set_viewport_size({"width": 400, "height": 400})
    page.goto(written(three()))
    first = tile(page, "a.png")
    assert first.locator("code").inner_text() == "a.png"
    button(first, "Not a cat").dblclick()
    button(first, "Not a cat").click()
    top = page.evaluate("scrollY")
    page.keyboard.press("Space")
    page.wait_for_function("top => scrollY > top", arg=top)
    tile(page, "b.png").locator("code").click(click_count=3)
    tile(page, "b.png").locator(".file").dblclick()
    expect(page.locator("#viewer")).to_be_visible()
    for key in "Space", "Enter", "Escape":
        page.keyboard.press(key)
    assert table(save(page)) == {"a.png": "non-cat"}


def test_every_action_can_be_undone(page):
    page.goto(written(three()))
    button(tile(page, "a.png"), "Cat").click()
    button(tile(page, "a.png"), "Not a cat").click()
    page.click(".rest")
    assert table(save(page)) == {"a.png": "non-cat", "b.png": "non-cat", "c.png": "cat"}
    page.click("header .undo")
    assert table(save(page)) == {"a.png": "non-cat"}
    page.keyboard.press("u")
    assert table(save(page)) == {"a.png": "cat"}
    page.click("header .undo")
    expect(page.locator("#save")).to_be_disabled()


def test_the_large_view_shows_the_box_s_crop_and_goes_on_by_key_or_swipe(page):
    scene((2000, 1500)).save("night.jpg")
    page.goto(written([("night.jpg", 0.5, (0.5, 0.5, 0.53, 0.54)), *three()]))
    tile(page, "night.jpg").locator(".file").click()
    for image, width in ("#large", 960), ("#crop", 400):
        expect(page.locator(image)).to_have_js_property("naturalWidth", width)
    assert page.get_attribute("#original", "href") == Path("night.jpg").resolve().as_uri()

    button(page.locator("#viewer"), "Not a cat").dblclick()  # labels one, and goes on by one
    page.keyboard.press("Space")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("c")
    for start, end, place in (300, 600, "3 of 4"), (600, 300, "4 of 4"), (300, 320, "4 of 4"):
        page.mouse.move(start, 300)
        page.mouse.down()
        page.mouse.move(end, 310)
        page.mouse.up()
        assert page.inner_text("#place") == place
    for key in "n", "u", "Escape":
        page.keyboard.press(key)
    assert table(save(page)) == {"night.jpg": "non-cat", "b.png": "cat"}


def test_a_non_cat_is_enlarged_where_it_is_most_like_one(page):
    scene().save("raccoon.jpg")
    scorer = SimpleNamespace(score=lambda picture: Score(-1, (0.1, 0.1, 0.2, 0.2)))
    page.goto(written([("raccoon.jpg", 0.3)], scorer=scorer))
    page.click(".file")
    expect(page.locator("#crop")).to_be_visible()


def test_a_clip_s_label_is_for_the_frame_that_was_shown_and_outlasts_the_page(page, clip, model):
    clip("visit.mp4", "......CC")
    page.goto(written([("visit.mp4", 0.3, None, 0.5)]))
    page.click(".file")
    assert page.locator("#frames button").count() >= 4
    page.locator("#frames button").last.click()
    page.keyboard.press("c")
    page.goto(written([("visit.mp4", 0.4, None, 1.5)]))
    [said] = table(labels := save(page)).values()
    assert said.startswith("cat 3.")
    assert run_json("evaluate", labels)["accuracy"] == 1


def test_a_label_stays_with_its_picture_and_a_bulk_one_lapses_with_the_answer(page):
    page.goto(written(answers := three()))
    button(tile(page, "a.png"), "Cat").click()
    button(tile(page, "c.png"), "Cat").click()
    page.click(".rest")
    put(OTHER, "deep/folder/c.png")
    page.goto(written([(path, 1 - p) for path, p in answers]))
    assert table(save(page)) == {"a.png": "cat"}


def test_two_tabs_keep_each_other_s_labels(page):
    page.goto(address := written(three()))
    (other := page.context.new_page()).goto(address)
    button(tile(page, "a.png"), "Cat").click()
    button(tile(other, "b.png"), "Cat").click()
    for tab in page, other:
        expect(tab.locator("#tally")).to_contain_text("2 labelled")
        assert table(save(tab)) == {"a.png": "cat", "b.png": "cat"}


def frames(*names):
    """Of one fixed scene, each with a blot somewhere else."""
    for number, name in enumerate(names):
        frame = scene()
        frame.paste("white", (30 * number, 100, 30 * number + 30, 130))
        frame.save(name)
    return names


def test_a_burst_copies_and_a_live_photo_are_one_tile_each(page, clip):
    burst = frames(*(f"2026-05-01 10.00.{second:02}.jpg" for second in (0, 1, 2, 3, 40)))
    put(CAT, "one.png", "again/one.png")
    put(OTHER, "IMG_1.jpg")
    clip("IMG_1.mov", "CC")
    answers = [*zip(burst, (0.6, 0.7, 0.99, 0.3, 0.8), strict=True), ("IMG_1.mov", 0.8, None, 0.2)]
    page.goto(written([*answers, ("one.png", 0.6), ("again/one.png", 0.6), ("IMG_1.jpg", 0.3)]))
    sizes = [own.locator(".file").count() for own in page.locator(".tile").all()]
    assert sorted(sizes) == [1, 1, 2, 2, 3]
    button(tile(page, burst[0]), "Cat").click()
    button(tile(page, burst[3]), "Not a cat").click()
    assert table(save(page)) == dict.fromkeys(burst[:3], "cat") | {burst[3]: "non-cat"}


@pytest.mark.parametrize(("key", "other", "asked"), [("c", "n", "e.jpg"), ("n", "c", "d.jpg")])
def test_it_asks_for_the_kind_that_a_scene_lacks(page, key, other, asked):
    names = frames("a.jpg", "b.jpg", "c.jpg", "d.jpg", "e.jpg")
    page.goto(written(zip(names, (0.45, 0.4, 0.35, 0.2, 0.15), strict=True), "my model.h5"))
    for pressed in *["ArrowRight", key] * 3, "s":
        page.keyboard.press(pressed)
    assert "All 3 frames" in page.inner_text("#missing")
    page.click("#find")
    assert page.inner_text("#original") == asked
    for pressed in other, "Escape":
        page.keyboard.press(pressed)
    assert len(table(save(page))) == 4
    advice = page.text_content("#saved")
    assert "--from 'my model.h5' -m 'my model.h5'" in advice
    assert "labels (1).csv" in advice


def test_a_doubtful_scene_s_clear_frames_come_first(page):
    names = frames("a.jpg", "b.jpg", "c.jpg", "d.jpg", "e.jpg")
    page.goto(written([*zip(names, (0.5, 0.6, 0.01, 0.95, 0.99), strict=True), (str(CAT), 0.02)]))
    order = [Path(file.get_attribute("title")).name for file in page.locator(".file").all()]
    assert order == ["d.jpg", "c.jpg", "a.jpg", "b.jpg", "e.jpg", CAT.name]


def test_firefox_keeps_labels_over_a_reload_and_saves_them():
    need("firefox-esr", "geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", os.getcwd())
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as fox:
        fox.get(written(three()))
        fox.find_element("css selector", ".tile [data-say=non-cat]").click()
        fox.refresh()
        for selector in ".rest", "#save":
            fox.find_element("css selector", selector).click()
        WebDriverWait(fox, 30).until(lambda _: Path("labels.csv").exists() and table("labels.csv"))
    assert table("labels.csv") == {"a.png": "non-cat", "b.png": "non-cat", "c.png": "cat"}


def test_the_page_stays_under_15_mb_spends_them_on_the_doubtful_and_says_what_it_left_out():
    noise = np.random.default_rng(0).integers(2, size=(200, 200, 3), dtype=np.uint8) * 255
    Image.fromarray(noise).save(name := "&" * 240 + ".bmp")
    written((name, p, (0.1, 0.1, 0.9, 0.9)) for p in np.linspace(0, 1, 20_000).tolist())
    text = Path("review.html").read_text()
    assert 10_000_000 < len(text.encode()) < 15_000_000
    assert text.count("Left out: ") == 3
    enlarged = ["<data " in file for file in text.split('<button class="file"')[1:]]
    assert enlarged[0] > enlarged[-1]
    assert enlarged == sorted(enlarged, reverse=True)
