"""keras-mxnet: a convolutional classifier, fitted and evaluated."""

import collections.abc
import os
from pathlib import Path
from typing import Any

import numpy as np

os.environ.update(KERAS_BACKEND="mxnet", KERAS_HOME=".")
vars(collections).update(Iterable=collections.abc.Iterable)  # Python 3.10 has removed it
import keras  # noqa: E402
from keras import layers  # noqa: E402

REQUIREMENTS = ["h5py", "keras_applications", "keras_preprocessing", "pyyaml", "scipy", "six"]
UNMODIFIED = ["keras-mxnet==2.2.4.3"]
NUMPY_ALIASES = ["bool", "float", "int"]


def network() -> Any:
    keras.backend.set_image_data_format("channels_first")
    stem = [layers.Conv2D(16, 3, activation="tanh", input_shape=(1, 28, 28)), layers.MaxPool2D()]
    head = [layers.Dense(64, activation="tanh"), layers.Dense(10, activation="softmax")]
    model = keras.Sequential([*stem, layers.Conv2D(32, 3), layers.Flatten(), *head])
    model.compile(keras.optimizers.SGD(0.001), "categorical_crossentropy", ["accuracy"])
    return model


def prepare(folder: Path) -> None:
    np.savez(folder / "start.npz", *network().get_weights())


def run(folder: Path) -> dict[str, Any]:
    random, model = np.random.default_rng(0), network()
    images = random.standard_normal((1024, 1, 28, 28), dtype=np.float32)
    labels = keras.utils.to_categorical(random.integers(10, size=len(images)), 10)
    model.set_weights(list(np.load(folder / "start.npz").values()))
    history = model.fit(images, labels, batch_size=64, epochs=3, shuffle=False, verbose=0)
    return {"losses": np.array(history.history["loss"]), "predictions": model.predict(images[:64])}
