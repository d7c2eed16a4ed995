import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import enginebench as eb


def mlp(**options):
    return eb.Model("mlp", device="cpu", verbose=False, **options)


def first_loss(x, y):
    return mlp().fit(x, y, epochs=1)[0]["loss"]


def test_every_form_of_an_array_gives_the_same_result(points):
    x, y = points
    read_only = x.copy()
    read_only.flags.writeable = False
    forms = [read_only, x.astype(">f4"), x.astype(float), np.asfortranarray(x), x.tolist()]
    for form in [*forms, np.repeat(x, 2, axis=0)[::2], pd.DataFrame(x)]:
        assert first_loss(form, y) == first_loss(x, y)
    for labels in [y.tolist(), y.astype(np.uint8), pd.Series(y), np.eye(3)[y]]:
        assert first_loss(x, labels) == first_loss(x, y)


@pytest.mark.parametrize(
    ("library", "convert"),
    [
        ("numpy", "x"),
        ("numpy", "x.view(np.uint8)[:, :1000].copy()"),
        ("pandas", "pandas.DataFrame(x, copy=False)"),
        ("torch", "torch.from_numpy(x)"),
        ("jax", "jax.device_put(x, jax.devices('cpu')[0]).block_until_ready()"),
    ],
)
def test_takes_an_array_without_a_copy(python, library, convert):
    pytest.importorskip(library, reason=f"{library} is installed only by python_check.sh --all")
    share = python(f"""
import enginebench as eb, numpy as np, {library}
def kilobytes(key):
    return int(open("/proc/self/status").read().split(key + ":")[1].split()[0])
x = np.ones((100_000, 1000), np.float32)
given, y = {convert}, np.arange(len(x)) % 2
model = eb.Model("mlp", hidden=[4], device="cpu", verbose=False)
before = kilobytes("VmRSS")
open("/proc/self/clear_refs", "w").write("5")
model.fit(given, y, epochs=1, batch_size=256)
model.predict(given)
print((kilobytes("VmHWM") - before) * 1024 / np.asarray(given).nbytes)""")
    assert float(share) < 0.3


def test_never_writes_to_the_callers_array():
    x = np.full((4, 120, 160, 3), 9, np.uint8)
    eb.Model("donkey_linear", crop=40, device="cpu").predict(x)
    flags = np.eye(8, dtype=bool)
    mlp().fit(flags, np.arange(8) % 2, epochs=1)
    assert x.min() == 9 and flags.view(np.uint8).max() == 1


def test_labels_may_be_names(points):
    x, y = points
    names = np.array(["tern", "auk", "émeu"])[y]
    model = mlp()
    model.fit(x, pd.Series(names), epochs=3)
    assert model.classes == ["auk", "tern", "émeu"]
    assert (np.array(model.classes)[model.predict(x).argmax(1)] == names).mean() > 0.9
    assert model.evaluate(x[y == 2], names[y == 2])["accuracy"] > 0.9
    model.fit(x[y != 1], names[y != 1], epochs=1)
    assert model.classes == ["auk", "tern", "émeu"]
    with pytest.raises(eb.BadInputError, match="class"):
        model.evaluate(x[:2], ["auk", "owl"])


def test_a_data_frame_with_a_target_is_a_table():
    random = np.random.default_rng(0)
    houses = pd.DataFrame({"area": random.uniform(40, 200, 400), "town": ["Ely", "Rye"] * 200})
    houses["price"] = 2000 * houses.area + 90000 * (houses.town == "Rye")
    model = eb.Model(device="cpu", verbose=False)
    model.fit(houses, target="price")
    np.testing.assert_allclose(
        model.predict(houses[["area", "town"]])[:, 0], houses.price, rtol=0.1
    )


@pytest.mark.parametrize(
    "names",
    [
        ["1.1", "1.10", "2"],
        ["A", "a", "b"],
        ["01", "02", "10"],
        ["EU", "NA", "null"],
        [2, 10, 30.5],
    ],
)
def test_a_data_frames_classes_keep_their_names(points, names):
    x = pd.DataFrame(points[0]).add_prefix("x")
    y = pd.Series(names)[points[1]]
    y = y if isinstance(names[0], str) else y.astype("category")
    model = mlp()
    model.fit(x, y, epochs=3)
    assert model.classes == [str(name) for name in pd.Series(names)]
    hits = model.predict(x).argmax(1) == points[1]
    assert hits.mean() > 0.9
    last = points[1] == 2
    assert model.evaluate(x[last], y[last])["accuracy"] == pytest.approx(hits[last].mean())

    of_numbers = mlp()
    of_numbers.fit(x, points[1] / 3, epochs=1)
    with pytest.raises(eb.BadInputError, match="learns numbers, and the labels are text"):
        of_numbers.evaluate(x, y)


def test_likely_slips_with_labels_are_named(points):
    frame = pd.DataFrame(points[0]).add_prefix("x").assign(kind=points[1])
    with pytest.raises(eb.BadInputError, match="give target='kind'"):
        mlp().fit(frame, "kind")
    with pytest.warns(UserWarning, match="the labels are among the inputs, as kind"):
        mlp().fit(frame, frame.kind, epochs=1)
    with pytest.warns(UserWarning, match="has 600 classes.*--num_classes=1"):
        mlp().fit(points[0], np.arange(600.0), epochs=1)


def test_a_data_frame_with_labels_beside_it_is_the_same_table():
    random = np.random.default_rng(0)
    x = pd.DataFrame({"kind": ["Total", *["a", "b"] * 100], "mass": random.uniform(0, 900, 201)})
    y = (x.mass / 3).round()
    held_out = {"epochs": 3, "validation_data": (x[:9], y[:9] + 1000)}
    model, whole = mlp(), x.assign(y=y)
    history = model.fit(x, y, **held_out)
    assert history[-1]["val_loss"] > 50 * history[-1]["loss"]
    same = mlp().fit(whole, target="y", epochs=3, validation_data=whole[:9].assign(y=y[:9] + 1000))
    assert [each["val_loss"] for each in same] == [each["val_loss"] for each in history]
    assert model.evaluate(x, y)["examples"] == 201

    expected = model.predict(x)
    x.iloc[1] = np.nan
    turned = model.predict(x[["mass", "kind"]])
    assert turned.shape == (201, 1)
    np.testing.assert_array_equal(turned[2:], expected[2:])
    with pytest.raises(eb.BadInputError, match=r"^the DataFrame has no column 'mass'"):
        model.predict(x[["kind"]])
    with pytest.raises(eb.BadInputError, match="give a DataFrame"):
        model.predict(np.ones((2, 2)))
    for _ in range(2):
        with pytest.warns(UserWarning, match="skipped.*row 3 of the DataFrame"):
            model.evaluate(x, y.mask(y.index == 3))


@pytest.mark.parametrize(("name", "shape"), [("resnet18", (28, 28, 3)), ("mnist_mlp", (784,))])
def test_one_example_without_an_axis_for_it_is_refused(name, shape):
    with pytest.raises(eb.BadInputError, match="add a first axis"):
        eb.Model(name, device="cpu").predict(np.full(shape, 9, np.uint8))


@pytest.fixture
def model_of_photos():
    random = np.random.default_rng(0)
    header = b"BM" + np.array([3126, 0, 54, 40, 32, 32, 1 | 24 << 16, *[0] * 6], "<u4").tobytes()
    for name, channel in ("blue", 0), ("red", 2):
        Path("photos", name).mkdir(parents=True)
        for number in range(16):
            pixels = random.integers(100, size=(32, 32, 3)) + 150 * np.eye(3)[channel]
            Path("photos", name, f"{number}.bmp").write_bytes(header + bytes(pixels.astype("u1")))
    model = eb.Model("lenet", device="cpu", verbose=False)
    model.fit("photos", epochs=10, classes=2, batch_size=8)
    return model


def test_photos_come_back_with_their_files_and_classes(model_of_photos):
    model = model_of_photos
    rows = model.predict_files(Path("photos"))
    assert len(rows) == 32
    assert all(model.classes[row.argmax()] == Path(file).parent.name for file, row in rows.items())


@pytest.mark.parametrize("call", ["predict_files", "evaluate"])
def test_a_photo_that_vanishes_gets_no_other_ones_row(model_of_photos, call):
    Path("photos/red/0.bmp").write_bytes(b"BM")
    with warnings.catch_warnings():
        # That photo's warning comes between the survey and the pass.
        warnings.simplefilter("always")
        warnings.showwarning = lambda *_: Path("photos/red/1.bmp").unlink(missing_ok=True)
        with pytest.raises(eb.BadInputError, match="the data changed"):
            getattr(model_of_photos, call)("photos")


def test_data_that_is_left_out_is_never_hidden(model_of_photos):
    Path("photos/red/0.bmp").write_bytes(b"BM")
    with pytest.warns(UserWarning, match="skipped 1 record.*0.bmp"):
        eb.bench(model_of_photos, data_dir="photos", batch_size=31, num_batches=2)
    frame = pd.DataFrame({"mass": np.arange(40.0) % 7, "id": range(40), "y": np.arange(40) % 2})
    with pytest.warns(UserWarning, match="not used: column that numbers the rows"):
        mlp().fit(frame, target="y", epochs=1)


def test_no_output_replaces_the_data(points):
    np.savez("points.npz", x=points[0], y=points[1])
    before = Path("points.npz").read_bytes()
    with pytest.raises(eb.BadInputError, match="would overwrite points"):
        mlp().fit("points.npz", save="points.npz")
    assert Path("points.npz").read_bytes() == before
    with pytest.raises(eb.BadInputError, match="takes no --output"):
        mlp().predict(points[0], output="rows.npy")


def test_several_inputs_go_by_their_names():
    ids = np.random.default_rng(0).integers(1000, size=(2, 6))
    model = eb.Model("bert_base", device="cpu", verbose=False)
    masked = {"input_ids": ids, "attention_mask": np.array([[1, 1, 1, 1, 0, 0]] * 2)}
    short = model.predict(ids[:, :4])
    np.testing.assert_allclose(model.predict(masked), short, atol=1e-5)
    assert np.abs(model.predict(ids) - short).max() > 1e-4


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        (np.ones((4, 2)), None, "give y"),
        (np.ones((4, 2)), [0, 1, 0], "3"),
        (np.ones((0, 2)), [], "no examples"),
        ([[1.0, 2.0], [1.0]], [0, 1], "stack the examples"),
        (np.full((4, 2), np.nan), [0, 1, 0, 1], "not finite"),
        (np.ones((2, 2), complex), [0, 1], "floats or integers"),
        (np.ones((2, 2)), np.array(["a", None]), "label 1"),
        (pd.DataFrame({"area": [1.0, 2.0]}), [0, 1, 0], "give one for each"),
        ({"pixels": np.ones((2, 2))}, [0, 1], "x has no"),
        ((np.ones((2, 2)),) * 2, [0, 1], "x has 2 arrays"),
        (iter([1.0]), [0], "give a path, or an array"),
        ("absent.npz", None, "absent.npz"),
        ("data.npz", [0], "leave out y"),
    ],
)
def test_bad_data_is_named(x, y, words):
    with pytest.raises(eb.BadInputError, match=words):
        mlp().fit(x, y)
