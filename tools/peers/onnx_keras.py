"""Converts a small Keras model with tf2onnx, for onnx_models.py: onnx_keras.py NAME FILE.onnx

It runs in an environment of its own with PyPI's TensorFlow, as conda-forge's cannot freeze a graph.
"""

import sys
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers


def cnn(x: Any) -> Any:
    x = layers.Conv2D(8, 3, strides=2, padding="same")(layers.Rescaling(0.5, 0.1)(x))
    x = layers.ReLU()(layers.BatchNormalization()(x))
    x = layers.DepthwiseConv2D(3, padding="same", use_bias=False)(x)
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    x = layers.Conv2D(16, 3, activation="relu")(layers.MaxPooling2D()(x))
    return layers.Dense(24, "relu")(layers.Flatten()(x))


def attention(x: Any) -> Any:
    x = layers.Dense(32)(x)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x))
    # The exact GELU would become an Erfc, which ONNX does not have.
    hidden = keras.activations.gelu(layers.Dense(64)(x), approximate=True)
    x = layers.LayerNormalization()(x + layers.Dense(32)(hidden))
    return layers.GlobalAveragePooling1D()(x)


NETWORKS = {"keras_cnn": (cnn, (28, 24, 3)), "keras_attention": (attention, (12, 10))}


def main() -> None:
    name, path = sys.argv[1:]
    network, example = NETWORKS[name]
    keras.utils.set_random_seed(0)
    x = keras.Input(example, name="x")
    model = keras.Model(x, layers.Dense(7, "softmax")(network(x)))
    random = np.random.default_rng(0)
    for weights in model.weights:
        if weights.name in ("gamma", "moving_variance"):
            weights.assign(random.uniform(0.5, 1.5, weights.shape))
        elif weights.name in ("bias", "beta", "moving_mean"):
            weights.assign(random.uniform(-0.2, 0.2, weights.shape))
    tf2onnx.convert.from_keras(model, [tf.TensorSpec(x.shape, name="x")], output_path=path)


if __name__ == "__main__":
    main()
