"""What the GluonTS jobs share."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gluonts.mx import Trainer
from gluonts.mx.util import get_hybrid_forward_input_names

import mxnet as mx

HORIZON = 24


def trainer() -> Any:
    return Trainer(epochs=3, learning_rate=3e-3, num_batches_per_epoch=50, hybridize=True)


def hourly_series(count: int, multivariate: bool = False) -> list[dict[str, Any]]:
    rng, hours = np.random.default_rng(0), np.arange(24 * 40)
    cycles = np.sin(hours * (2 * np.pi / 24) + rng.uniform(0, 6, (count, 1)))
    values = (3 + cycles + rng.normal(0, 0.1, cycles.shape)).astype("float32")
    start = pd.Period("2020-01-01", "h")
    return [{"start": start, "target": target} for target in ([values] if multivariate else values)]


def prepare_network(estimator: Any, data: Any, folder: Path) -> None:
    """Save a training batch, and first weights."""
    np.random.seed(0)
    mx.random.seed(0)
    net = estimator.create_training_network()
    loader = estimator.create_training_data_loader(estimator.create_transformation().apply(data))
    batch = next(iter(loader))
    inputs = [batch[name] for name in get_hybrid_forward_input_names(type(net))]
    net.initialize(mx.init.Xavier())
    net(*inputs)
    net.save_parameters(str(folder / "start.params"))
    mx.nd.save(str(folder / "batch"), inputs)


def first_network(estimator: Any, folder: Path) -> tuple[Any, Any]:
    """The training network with the first weights, and the batch."""
    net = estimator.create_training_network()
    net.load_parameters(str(folder / "start.params"))
    return net, mx.nd.load(str(folder / "batch"))


def first_loss(estimator: Any, folder: Path) -> dict[str, Any]:
    """The loss and its gradients. Dropout is off, since the two sides draw other numbers."""
    net, batch = first_network(estimator, folder)
    net.hybridize()
    with mx.autograd.record(train_mode=False):
        outputs = net(*batch)
        loss = outputs[0] if isinstance(outputs, list | tuple) else outputs
        mean = loss.mean()
    mean.backward(train_mode=False)
    parameters = net._collect_params_with_prefix().items()
    gradients = {path: p.grad().asnumpy() for path, p in parameters if p.grad_req != "null"}
    return {"first loss": loss.asnumpy(), **gradients}


def first_forecasts(estimator: Any, data: Any, folder: Path) -> Any:
    net, _ = first_network(estimator, folder)
    predictor = estimator.create_predictor(estimator.create_transformation(), net)
    return np.array([forecast.mean for forecast in predictor.predict(data)])


def train_and_predict(estimator: Any, data: Any) -> None:
    """Fail unless the trained model forecasts the last day better than the mean does."""
    np.random.seed(0)
    mx.random.seed(0)
    past = [entry | {"target": entry["target"][..., :-HORIZON]} for entry in data]
    forecasts = np.array([forecast.mean.T for forecast in estimator.train(past).predict(past)])
    truth = np.array([entry["target"][..., -HORIZON:] for entry in data])
    error = np.std(forecasts - truth)
    assert error < np.std(truth) / 2, f"the forecasts are off by {error}"
