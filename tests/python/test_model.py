import json
import os
import pickle
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import enginebench as eb


def mlp(**options):
    return eb.Model("mlp", device="cpu", verbose=False, **options)


def assert_same_weights(a, b):
    ours, theirs = a.weights(), b.weights()
    assert ours.keys() == theirs.keys() and ours
    for name, values in ours.items():
        np.testing.assert_array_equal(values, theirs[name], name)


def test_gives_the_commands_numbers_and_keys(points, command):
    x, y = points
    np.savez("data.npz", x=x, y=y)
    flags = "--device=cpu", "--data_dir=data.npz", "--json=-"
    trained = command("train", "--model=mlp", "--epochs=3", "--save=theirs.safetensors", *flags)
    model = mlp()
    history = model.fit(x, y, epochs=3)

    for ours, theirs in zip(history, json.loads(trained.stdout)["epochs"], strict=True):
        assert ours.keys() == theirs.keys() <= eb.Epoch.__annotations__.keys()
        assert (ours["loss"], ours["val_loss"]) == (theirs["loss"], theirs["val_loss"])
    assert_same_weights(model, eb.load("theirs.safetensors"))
    score = model.evaluate(x, y)
    theirs = json.loads(command("eval", "--checkpoint=theirs.safetensors", *flags).stdout)
    assert score["accuracy"] == theirs["accuracy"] > 0.9
    assert theirs.keys() - score.keys() == {"subset"}
    assert (model.predict(x).argmax(1) == y).mean() == pytest.approx(score["accuracy"])
    assert mlp().fit("data.npz", epochs=3)[-1]["loss"] == history[-1]["loss"]


def test_a_second_fit_starts_from_the_first(points):
    model = mlp()
    first = model.fit(*points, epochs=3)
    before = model.predict(points[0])
    assert model.fit(*points, epochs=1, keep_best=False)[0]["loss"] < first[0]["loss"] / 2
    assert not np.array_equal(model.predict(points[0]), before)


def test_predicts_any_number_of_examples_in_any_order(points):
    model = mlp()
    model.fit(*points, epochs=1)
    whole = model.predict(points[0])
    for count in (1, 600, 7, 33, 7):
        np.testing.assert_allclose(model.predict(points[0][-count:]), whole[-count:], atol=1e-6)


def test_saves_loads_and_exports(points, capsys):
    model = eb.Model("mlp", device="cpu")
    model.fit(*points, epochs=1)
    Path("m.safetensors").write_text("someone's work")
    model.save("m.safetensors")
    model.save("m.safetensors")
    assert [path.read_text() for path in Path().glob("m.old*")] == ["someone's work"]
    assert "m.old-1.safetensors" in capsys.readouterr().err

    loaded = eb.load("m.safetensors", device="cpu")
    os.remove("m.safetensors")
    expected = model.predict(points[0])
    np.testing.assert_array_equal(loaded.predict(points[0]), expected)
    loaded.export("m.onnx")
    np.testing.assert_allclose(eb.Model("m.onnx").predict(points[0]), expected, atol=1e-6)


def test_an_untrained_model_can_be_saved_and_still_fits_its_data(points):
    model = mlp()
    model.save("first.safetensors")
    assert_same_weights(eb.load("first.safetensors"), model)
    assert model.fit(*points, epochs=1)[0]["loss"] == mlp().fit(*points, epochs=1)[0]["loss"]


def test_a_callback_sees_each_epoch_and_its_weights_and_can_stop(points):
    model, losses = mlp(keep_best=False), []

    def on_epoch(epoch):
        losses.append((epoch["val_loss"], model.evaluate(*validation)["loss"]))
        return epoch["epoch"] < 2

    validation = points[0][:50], points[1][:50]
    assert len(model.fit(*points, epochs=9, validation_data=validation, on_epoch=on_epoch)) == 2
    assert losses[0][0] > losses[1][0]
    for reported, measured in losses:
        assert measured == pytest.approx(reported)


def test_ctrl_c_leaves_the_model_whole_and_resuming_gives_the_same_weights():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    random = np.random.default_rng(0)
    x, y = random.random((20000, 64), np.float32), random.integers(3, size=20000)
    options = {"hidden": [512, 512], "batch_size": 8, "keep_best": False, "validation_split": 0}
    model, epochs = mlp(**options), []

    def interrupt_soon(epoch):
        epochs.append(epoch["epoch"])
        if epoch["epoch"] == 1:  # the timer's thread also needs the GIL to be free
            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()

    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y, epochs=50, patience=0, on_epoch=interrupt_soon)
    total = len(epochs) + 2
    assert model.fit(x, y, epochs=total, resume=True)[-1]["epoch"] == total
    whole = mlp(**options)
    whole.fit(x, y, epochs=total, patience=0)
    assert_same_weights(model, whole)


def test_takes_a_folder_of_the_named_model():
    eb.Model("resnet18", classes=5, verbose=False).export("folder/")
    model = eb.Model("resnet18", weights="folder", classes=3, device="cpu", verbose=False)
    x = np.full((3, 224, 224, 3), 9, np.uint8)
    model.fit(x, [0, 1, 2], epochs=1, validation_split=0)
    assert model.predict(x).shape == (3, 3)
    with pytest.raises(eb.BadInputError, match="leave out 'resnet50'"):
        eb.Model("resnet50", weights="folder")


def test_a_failed_callback_loses_no_training_and_holds_no_file(points):
    model = mlp()
    with pytest.raises(ZeroDivisionError) as kept_as_a_prompt_would:
        model.fit(*points, epochs=3, save="m.safetensors", on_epoch=lambda epoch: 1 / 0)
    assert model.fit(*points, epochs=3, save="m.safetensors", resume=True)[0]["epoch"] == 2
    assert kept_as_a_prompt_would.traceback


def test_every_built_in_model_is_known_by_its_name(command):
    for each in json.loads(command("models", "--json=-").stdout)["models"]:
        assert eb.Model(each["name"]).classes == []


def test_other_threads_run_while_it_works():
    model = eb.Model("resnet18", device="cpu", threads=1, verbose=False)
    x = np.zeros((4, 224, 224, 3), np.float32)
    model.predict(x)
    worker = threading.Thread(target=model.predict, args=[x])
    inside = 0
    worker.start()
    while worker.is_alive():
        frame = sys._current_frames().get(worker.ident)
        inside += frame is not None and frame.f_code.co_name == "_predict"
    assert inside > 1000


def test_divergence_leaves_the_weights_from_before(points):
    model = mlp()
    model.fit(*points, epochs=1)
    before = model.predict(points[0])
    with pytest.raises(eb.DivergedError, match="learning_rate"):
        model.fit(*points, optimizer="sgd", learning_rate=1e20)
    np.testing.assert_array_equal(model.predict(points[0]), before)


def test_errors_have_the_commands_words(points, command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    for kind, call, flag in [
        (eb.BadInputError, lambda: eb.Model("resnet81"), "--model=resnet81"),
        (eb.BadInputError, lambda: mlp().fit(*points, epoks=2), "--epoks=2"),
        (eb.BadInputError, lambda: eb.bench(batch_size=-1), "--batch_size=-1"),
        (eb.UnavailableError, lambda: eb.bench(device="gpu"), "--device=gpu"),
    ]:
        with pytest.raises(kind) as caught:
            call()
        assert command("train", flag).stderr == f"enginebench: error: {caught.value}\n"


def test_refuses_what_it_cannot_do(points):
    with pytest.raises(eb.BadInputError, match="process of their own"):
        mlp().fit(*points, num_gpus=2)
    with pytest.raises(eb.BadInputError, match="absent"):
        eb.load("absent.safetensors")
    with pytest.raises(eb.BadInputError, match="use export"):
        mlp().save("model.onnx")
    with pytest.raises(eb.BadInputError, match="from_torch"):
        eb.Model(object())
    with pytest.raises(eb.BadInputError, match="on_epoch"):
        mlp().fit(*points, callbacks=[])
    with pytest.raises(eb.BadInputError, match="fit first"):
        eb.Model().predict(points[0])
    with pytest.raises(TypeError, match=r"model\.save"):
        pickle.dumps(mlp())


def test_shows_a_bar_on_a_terminal(python):
    shown = python("""
import pty, sys
pty.spawn([sys.executable, "-c", '''
import enginebench as eb, numpy as np
model = eb.Model("mlp", hidden=[512, 512])
model.fit(np.ones((40000, 64)), np.arange(40000) % 2, epochs=1, batch_size=4)
'''])""")
    assert "[#" in shown and "Epoch 1  loss" in shown


def test_a_model_that_the_data_will_choose_has_no_weights_yet():
    with pytest.raises(eb.BadInputError, match="call fit first"):
        eb.Model().save("early.safetensors")


def test_leaves_no_files_behind(python, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    python("import enginebench as eb; m = eb.Model(); m.fit([[0.5], [1.0]] * 9, [0, 1] * 9)")
    assert list(tmp_path.iterdir()) == []
