"""GluonTS trains DeepAR for 150 batches, and forecasts with it."""

from pathlib import Path
from typing import Any

from gluonts.mx import DeepAREstimator
from gluonts.mx.util import get_hybrid_forward_input_names
from real_programs import forecasting

REQUIREMENTS = ["pandas<2.3", "pydantic<3", "toolz", "tqdm", "typing-extensions", "packaging"]
UNMODIFIED = ["gluonts==0.16.3"]

DATA = forecasting.hourly_series(32)


def estimator() -> Any:
    return DeepAREstimator(
        freq="h", prediction_length=forecasting.HORIZON, trainer=forecasting.trainer()
    )


def prepare(folder: Path) -> None:
    forecasting.prepare_network(estimator(), DATA, folder)


def run(folder: Path) -> dict[str, Any]:
    forecasting.train_and_predict(estimator(), DATA)
    # Its forecasts are random samples, so the distribution that they come from is compared.
    net, batch = forecasting.first_network(estimator(), folder)
    inputs = dict(zip(get_hybrid_forward_input_names(type(net)), batch, strict=True))
    outputs = net.distribution(**inputs).mean.asnumpy()
    return {"outputs": outputs, **forecasting.first_loss(estimator(), folder)}
