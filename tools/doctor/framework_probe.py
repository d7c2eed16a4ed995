"""Says what a Python environment has for training: framework_probe.py [FRAMEWORK DEVICE].

The doctor runs this text in the user's own interpreter, which may be as old as Python 3.7. Without
arguments it lists the frameworks. Each answer is a line of JSON after MARK, and later ones add to
earlier ones, so that what was found before a crash is kept.
"""

from __future__ import annotations

import sys

if "" in sys.path:  # or a torch.py in the working folder would be run
    sys.path.remove("")

import importlib.util
import json
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable
from typing import Any

MARK = "enginebench-probe "
BATCH, PIXELS, HIDDEN, CLASSES = 128, 784, 512, 10  # as mnist_mlp
DROPOUT, RATE, DECAY, EPSILON = 0.2, 0.001, 0.9, 1e-7


def tell(**facts: Any) -> None:
    print("\n" + MARK + json.dumps(facts), flush=True)


def tell_rate(step: Callable[[], Any]) -> None:
    """Like bench, it waits for each step's loss."""
    for seconds in (0.5, 2.0):  # the first turn compiles and warms up
        start, steps = time.perf_counter(), 0
        while steps < 3 or time.perf_counter() - start < seconds:
            float(step())
            steps += 1
    tell(images_per_sec=steps * BATCH / (time.perf_counter() - start))


def probe_torch(on_cpu: bool) -> None:
    import torch
    from torch import nn

    sees_gpu = torch.cuda.is_available()
    capability = getattr(getattr(torch.backends, "cpu", None), "get_cpu_capability", str)().lower()
    isa = "generic" if capability in ("default", "no avx") else capability
    device = "cuda" if sees_gpu and not on_cpu else "cpu"
    tell(
        version=torch.__version__,
        built_for_gpu=torch.version.cuda is not None,
        gpu=torch.cuda.get_device_name(0) if sees_gpu else "",
        trains_on_gpu=device == "cuda",
        isa=isa,
        isa_limit=isa,
        threads=torch.get_num_threads(),
    )
    torch.set_flush_denormal(True)
    layers = [nn.Linear(PIXELS, HIDDEN), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(HIDDEN, CLASSES)]
    model = nn.Sequential(*layers).to(device)
    optimizer = torch.optim.RMSprop(model.parameters(), RATE, DECAY, EPSILON)
    images = torch.rand(BATCH, PIXELS, device=device)
    labels = torch.randint(CLASSES, (BATCH,), device=device)

    def step() -> Any:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    tell_rate(step)


def import_tensorflow() -> tuple[Any, str]:
    """Also returns its log, the only place where it tells which instructions its build lacks."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            import tensorflow as tf
        finally:
            os.dup2(stderr, 2)
        log.seek(0)
        return tf, log.read().decode(errors="replace")


def probe_tensorflow(on_cpu: bool) -> None:
    tf, log = import_tensorflow()
    tell(version=tf.__version__)
    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    lacking = re.search(r"following (?:CPU )?instructions[^:]*:\s*([A-Z][A-Z0-9_. ]+)", log)
    wanted = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    tell(
        built_for_gpu=tf.test.is_built_with_cuda(),
        gpu=tf.config.experimental.get_device_details(gpus[0]).get("device_name", "a GPU")
        if gpus
        else "",
        trains_on_gpu=bool(gpus) and not on_cpu,
        isa="{}, oneDNN {}".format(
            "built without " + lacking[1].split()[0].lower() if lacking else "native",
            "on" if "oneDNN custom operations are on" in log else "off",
        ),
        threads=(int(wanted) if wanted.isdigit() else 0) or len(os.sched_getaffinity(0)),
    )
    with tf.device("GPU" if gpus and not on_cpu else "CPU"):
        shapes = [(PIXELS, HIDDEN), (HIDDEN,), (HIDDEN, CLASSES), (CLASSES,)]
        weights = [tf.Variable(tf.random.normal(shape, stddev=0.03)) for shape in shapes]
        squares = [tf.Variable(tf.zeros(shape)) for shape in shapes]
        images = tf.random.uniform((BATCH, PIXELS))
        labels = tf.random.uniform((BATCH,), 0, CLASSES, tf.int32)

        def step() -> Any:
            with tf.GradientTape() as tape:
                hidden = tf.nn.dropout(tf.nn.relu(images @ weights[0] + weights[1]), DROPOUT)
                logits = hidden @ weights[2] + weights[3]
                losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
                loss = tf.reduce_mean(losses)
            for i, gradient in enumerate(tape.gradient(loss, weights)):
                square = squares[i].assign(DECAY * squares[i] + (1 - DECAY) * gradient * gradient)
                weights[i].assign_sub(RATE * gradient * tf.math.rsqrt(square + EPSILON))
            return loss

        tell_rate(tf.function(step, autograph=False))


def probe_jax(on_cpu: bool) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.numpy as jnp

    tell(version=jax.__version__)
    gpus = [device for device in jax.devices() if device.platform != "cpu"]
    cap = re.search(r"--xla_cpu_max_isa=(\w+)", os.environ.get("XLA_FLAGS", ""))
    plugins = ("jax_cuda12_plugin", "jax_cuda13_plugin", "jaxlib.cuda")
    tell(
        built_for_gpu=bool(gpus) or any(importlib.util.find_spec(name) for name in plugins),
        gpu=gpus[0].device_kind if gpus else "",
        trains_on_gpu=bool(gpus) and not on_cpu,
        isa=cap[1].lower() if cap else "native",
        isa_limit=cap[1].lower() if cap else "",
        threads=len(os.sched_getaffinity(0)),
    )

    def loss_of(weights: Any, key: Any, images: Any, labels: Any) -> Any:
        hidden = jax.nn.relu(images @ weights[0] + weights[1])
        hidden *= jax.random.bernoulli(key, 1 - DROPOUT, hidden.shape) / (1 - DROPOUT)
        chances = jax.nn.log_softmax(hidden @ weights[2] + weights[3])
        return -jnp.mean(jnp.take_along_axis(chances, labels[:, None], 1))

    def update(weights: Any, squares: Any, key: Any, images: Any, labels: Any) -> Any:
        key, for_dropout = jax.random.split(key)
        loss, grads = jax.value_and_grad(loss_of)(weights, for_dropout, images, labels)
        squares = [DECAY * squares[i] + (1 - DECAY) * g * g for i, g in enumerate(grads)]
        changes = [RATE * g * jax.lax.rsqrt(squares[i] + EPSILON) for i, g in enumerate(grads)]
        return [w - changes[i] for i, w in enumerate(weights)], squares, key, loss

    key = jax.random.PRNGKey(0)
    shapes = [(PIXELS, HIDDEN), (HIDDEN,), (HIDDEN, CLASSES), (CLASSES,)]
    state = jax.device_put(
        [
            [0.03 * jax.random.normal(key, shape) for shape in shapes],
            [jnp.zeros(shape) for shape in shapes],
            key,
            jax.random.uniform(key, (BATCH, PIXELS)),
            jax.random.randint(key, (BATCH,), 0, CLASSES),
        ],
        gpus[0] if gpus and not on_cpu else jax.devices("cpu")[0],
    )
    compiled = jax.jit(update, donate_argnums=(0, 1))

    def step() -> Any:
        *state[:3], loss = compiled(*state)
        return loss

    tell_rate(step)


def main() -> None:
    probes = {"torch": probe_torch, "tensorflow": probe_tensorflow, "jax": probe_jax}
    if len(sys.argv) == 1:
        found = [name for name in probes if importlib.util.find_spec(name)]
        tell(version=platform.python_version(), frameworks=found)
        return
    try:
        probes[sys.argv[1]](sys.argv[2] == "cpu")
    except Exception as error:  # whatever is wrong with the installation
        tell(failure=f"{type(error).__name__}: {error}".strip().splitlines()[0][:300])


if __name__ == "__main__":
    main()
