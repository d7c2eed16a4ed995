import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import enginebench as eb

torch = pytest.importorskip("torch", reason="PyTorch is installed only by python_check.sh --all")
nn = torch.nn
QUIET = {"device": "cpu", "verbose": False}


def small_cnn(classes=3):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(8 * 36, classes))


def images():
    return torch.randn(48, 3, 8, 8), torch.arange(48) % 3


def test_weights_go_there_and_back():
    module, (x, y) = small_cnn().eval(), images()
    module[0].weight.requires_grad = False
    before = {name: values.clone() for name, values in module.state_dict().items()}
    model = eb.from_torch(module, x[:1], **QUIET)
    assert not any(part.training for part in module.modules())
    np.testing.assert_allclose(model.predict(x), module(x).detach(), atol=1e-5)

    model.fit(x.requires_grad_(), y, epochs=2)
    model.copy_to(module)
    np.testing.assert_allclose(model.predict(x), module(x).softmax(1).detach(), atol=1e-5)
    same = {name for name, values in module.state_dict().items() if values.equal(before[name])}
    assert same == {"0.weight", "1.num_batches_tracked"}


def test_a_module_that_does_not_fit_is_left_alone():
    module, (x, y) = small_cnn(classes=2), images()
    model = eb.from_torch(module, x, **QUIET)
    model.fit(x, y, epochs=1)
    before = module[0].weight.clone()
    with pytest.raises(eb.BadInputError, match=r"5\.bias of \[3\], and the module has \[2\]"):
        model.copy_to(module)
    assert module[0].weight.equal(before)


def test_large_labels_come_back_in_their_own_units():
    class Two(nn.Module):
        def __init__(self):
            super().__init__()
            self.last = nn.Linear(4, 1)

        def forward(self, a, b):
            return self.last(torch.cat([a, b], 1))

    torch.manual_seed(0)
    module, a, b = Two(), torch.randn(64, 3), torch.randn(64, 1)
    model = eb.from_torch(module, {"a": a, "b": b}, **QUIET)
    model.fit((a, b), 5000 + 300 * b, epochs=2)
    model.copy_to(module)
    assert abs(module(a, b).mean().item() - 5000) < 500
    np.testing.assert_allclose(model.predict({"a": a, "b": b}), module(a, b).detach(), rtol=1e-5)


def test_a_tables_scaling_goes_into_the_first_layer(points):
    x = torch.from_numpy(points[0] * 40 + 500)
    frame = pd.DataFrame(x.numpy()).add_prefix("x").assign(kind=points[1])
    module = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
    model = eb.from_torch(module, x, **QUIET)
    model.fit(frame, target="kind", epochs=3)
    model.copy_to(module)
    np.testing.assert_allclose(model.predict(frame), module(x).softmax(1).detach(), atol=1e-4)

    module = nn.Sequential(nn.Tanh(), *module)
    model = eb.from_torch(module, x, **QUIET)
    model.fit(frame, target="kind", epochs=1)
    with pytest.raises(eb.BadInputError, match="does not begin with a dense layer"):
        model.copy_to(module)


def test_a_module_that_cannot_run_is_named():
    with pytest.raises(eb.BadInputError, match="PyTorch cannot export"):
        eb.from_torch(small_cnn(), torch.ones(2, 5))


@pytest.mark.parametrize("imports", ["torch, enginebench as eb", "enginebench as eb, torch"])
def test_shares_a_process_with_pytorch(python, imports):
    python(f"""
import os, {imports}
torch.set_num_threads(3)
def state():
    denormal = torch.full((1 << 16,), 1e-39).mul(2).min().item()
    return torch.__config__.parallel_info(), os.sched_getaffinity(0), denormal, convolve(x).tolist()
x, convolve = torch.randn(8, 3, 32, 32), torch.nn.Conv2d(3, 8, 3)
before = state()
assert before[2] > 0
for threads in 1, 2:
    model = eb.Model("lenet", device="cpu", threads=threads, conv_kernels="onednn")
    model.fit(x.permute(0, 2, 3, 1), torch.arange(8) % 2, epochs=2)
    assert state() == before
""")


def test_the_example_fine_tunes_timm_and_gets_the_same_predictions():
    image = pytest.importorskip("PIL.Image")

    def read(name, offset):
        path = Path("/usr/share/datasets/fashion-mnist", f"t10k-{name}-ubyte.gz")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=offset)

    pixels, labels = read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
    for name, label in {"trouser": 1, "sandal": 5, "bag": 8}.items():
        Path("photos", name).mkdir(parents=True)
        for number, photo in enumerate(pixels[labels == label][:60]):
            image.fromarray(photo).save(f"photos/{name}/{number}.png")

    example = Path(__file__).parents[2] / "examples/fine_tune_timm.py"
    output = subprocess.check_output([sys.executable, example, "photos"], text=True)
    print(output)
    *_, ours, _, difference = map(float, re.findall(r": +(\S+)", output))
    assert ours > 0.85 and difference < 1e-4
