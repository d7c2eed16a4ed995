"""A report in Chromium, on a desk and on a phone. tools/scripts/browser_check.sh runs this."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
MARKUP = "<img src=x onerror=alert(1)>"

# What cannot be read: text that is tiny as drawn, and things that stick out of the page.
FLAWS = """() => {
  const flaws = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) flaws.push('the page scrolls sideways');
  for (const each of document.querySelectorAll('svg text, .bars > *, figure, li, p')) {
    const box = each.getBoundingClientRect();
    if (!each.textContent && each.tagName != 'svg') continue;
    if (box.height < 11) flaws.push('tiny: ' + each.textContent);
    if (each.tagName == 'svg' && box.width < 100) flaws.push('a narrow bar');
    if (!each.closest('.table') && (box.left < 0 || box.right > width))
      flaws.push('cut off: ' + each.textContent);
  }
  for (const image of document.images) if (!image.naturalWidth) flaws.push('a broken image');
  return flaws;
}"""


def write_tub(tub):
    (tub / "images").mkdir(parents=True)
    with (tub / "catalog_0.catalog").open("w") as catalog:
        for n in range(60):
            frame = Image.new("RGB", (160, 120), "grey")
            frame.paste("white", (2 * n + 15, 0, 2 * n + 25, 120))
            frame.save(tub / f"images/{n}.jpg")
            record = {"cam/image_array": f"{n}.jpg", "user/angle": n / 30 - 1, "user/throttle": 0.4}
            print(json.dumps(record), file=catalog)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")

    def run(*words):
        subprocess.run([ROOT / "build/bin/enginebench", *words], cwd=folder, check=True)

    write_tub(folder / "tub")
    run("--model=resnet18", "--batch_size=2", "--num_batches=3", "--profile", "--json=bench.json")
    run("sweep", "--batch_size=8,64", "--num_batches=50", "--json=sweep.json")
    run("train", "--tub=tub", "--epochs=4", "--save=pilot.tflite", "--json=train.json")
    run("predict", "--tub=tub", "--checkpoint=pilot.tflite", "--json=predict.json")
    score = json.loads((ROOT / "tests/fixtures/score_v1.json").read_text())
    # Made-up hosts, of which the last slows down.
    for host, label in enumerate(["node1", "node2", "a" * 80, MARKUP]):
        for day in range(1, 4):
            factor = 0.6 if (host, day) == (3, 3) else 1 + host / 50
            figures = {
                k: v * factor for k, v in score.items() if "_score" in k and "rounds" not in k
            }
            changed = {**score, **figures, "label": label, "date": f"2026-03-0{day}T12:00:00Z"}
            (folder / f"score_{host}_{day}.json").write_text(json.dumps(changed))
    run("report", *sorted(folder.glob("*.json")))
    return folder / "report.html"


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "light"), (360, "dark")])
def test_everything_is_legible_and_nothing_is_loaded_or_run(report, width, scheme):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 740}, color_scheme=scheme)
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.goto(report.as_uri())

        outlier = page.locator("li.odd").first
        assert outlier.inner_text().startswith(MARKUP + " is 4")
        assert outlier.bounding_box()["y"] < 740
        for name in ("bench", "predict", "sweep", "train", "score_3_3"):
            page.get_by_text(f"{name}.json (").click()
        assert page.get_by_role("img", name="Roofline").locator("circle").count() > 20
        assert page.locator("figure img").count() > 0
        page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")
        assert page.evaluate(FLAWS) == []
        assert [event for event in events if not event.startswith("data:")] == [report.as_uri()]
        if pictures := os.environ.get("SCREENSHOTS"):
            page.reload()
            for name in ("bench", "predict", "train"):
                page.get_by_text(f"{name}.json (").click()
            page.screenshot(path=f"{pictures}/{width}_{scheme}.png", full_page=True)
