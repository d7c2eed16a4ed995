"""Keras's training step for the benchmark. KERAS_BACKEND chooses TensorFlow or JAX."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from network import Layer, Network, axis_padding


def apply_window(layer: Layer, x: Any) -> Any:
    rules = {
        rule: tuple(
            axis_padding(rule, side, size, layer.stride)
            for side, size in zip(x.shape[1:3], layer.kernel, strict=True)
        )
        for rule in ("valid", "same")
    }
    rule = next((name for name, padding in rules.items() if padding == layer.padding), None)
    if rule is None:
        x, rule = keras.layers.ZeroPadding2D(layer.padding)(x), "valid"
    window = (layer.kernel, layer.stride, rule)
    if layer.kind == "conv":
        return keras.layers.Conv2D(layer.shape[-1], *window, use_bias=layer.bias)(x)
    pool = keras.layers.MaxPool2D if layer.kind == "max_pool" else keras.layers.AvgPool2D
    return pool(*window)(x)


def apply_layer(layer: Layer, sources: list[Any]) -> Any:
    x = sources[0]
    match layer.kind:
        case "dense":
            flat = keras.layers.Flatten()(x) if len(x.shape) > 2 else x
            return keras.layers.Dense(layer.shape[-1])(flat)
        case "bn":
            return keras.layers.BatchNormalization(
                momentum=layer.rate, epsilon=layer.epsilon, scale=layer.gamma
            )(x)
        case "mean":
            return keras.layers.GlobalAveragePooling2D()(x)
        case "add":
            return keras.layers.Add()(sources)
        case "concat":
            return keras.layers.Concatenate()(sources)
        case "dropout":
            return keras.layers.Dropout(layer.rate)(x)
    return apply_window(layer, x)


def build(network: Network, **settings: Any) -> keras.Model:
    values = [keras.Input(network.layers[0].shape)]
    for layer in network.layers[1:]:
        y = apply_layer(layer, [values[source] for source in layer.sources])
        values.append(keras.activations.relu(y) if layer.relu else y)
    model = keras.Model(values[0], tuple(values[head] for head in network.heads))
    loss = (
        keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        if network.loss == "cross_entropy"
        else keras.losses.MeanSquaredError()
    )
    optimizer = keras.optimizers.get(network.optimizer)
    optimizer.learning_rate = network.learning_rate
    optimizer.weight_decay = network.weight_decay or None
    model.compile(
        optimizer,
        loss=[loss] * len(network.heads),
        loss_weights=[network.head_weight] * len(network.heads),
        **settings,
    )
    return model


def random_batch(network: Network) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    x = random.random((network.batch, *network.layers[0].shape), dtype=np.float32)
    widths = [network.layers[head].shape[0] for head in network.heads]
    if network.loss == "cross_entropy":
        return x, tuple(random.integers(w, size=network.batch, dtype=np.int32) for w in widths)
    return x, tuple(random.random((network.batch, w), dtype=np.float32) for w in widths)


def prepare_tensorflow(network: Network, xla: bool, threads: int) -> Callable[[int], int]:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    # Many steps to a call hide Python's cost, which only a model without convolutions notices.
    per_call = 1 if any(layer.kind == "conv" for layer in network.layers) else 100
    model = build(network, jit_compile=xla, steps_per_execution=per_call)
    batches = iter(tf.data.Dataset.from_tensors(random_batch(network)).repeat())
    model.train_on_batch(*random_batch(network))  # builds the optimizer's variables

    # The function that fit() calls, without fit()'s set-up and callbacks.
    def run(steps: int) -> int:
        calls = -(-steps // per_call)
        for _ in range(calls):
            float(model.train_function(batches)["loss"])
        return calls * per_call

    return run


def prepare_jax(network: Network) -> Callable[[int], int]:
    import jax

    model = build(network)
    batch = jax.device_put(random_batch(network))
    model.train_on_batch(*batch)
    groups = (
        model.trainable_variables,
        model.non_trainable_variables,
        model.optimizer.variables,
        model.metrics_variables,
    )
    state = tuple([variable.value for variable in group] for group in groups)
    step = jax.jit(model.train_step, donate_argnums=0)

    # Steps are queued without waiting, as steps_per_execution does, on a batch that is in place.
    def run(steps: int) -> int:
        nonlocal state
        for _ in range(steps):
            _, state = step(state, batch)
        jax.block_until_ready(state)
        return steps

    return run


def prepare(network: Network, options: set[str], threads: int) -> Callable[[int], int]:
    if keras.backend.backend() == "jax":
        return prepare_jax(network)
    return prepare_tensorflow(network, "xla" in options, threads)
