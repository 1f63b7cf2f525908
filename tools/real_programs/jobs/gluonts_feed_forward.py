"""GluonTS trains SimpleFeedForward for 150 batches, and forecasts with it."""

from pathlib import Path
from typing import Any

from gluonts.mx import SimpleFeedForwardEstimator
from real_programs import forecasting

REQUIREMENTS = ["pandas<2.3", "pydantic<3", "toolz", "tqdm", "typing-extensions", "packaging"]
UNMODIFIED = ["gluonts==0.16.3"]

DATA = forecasting.hourly_series(32)


def estimator() -> Any:
    return SimpleFeedForwardEstimator(
        prediction_length=forecasting.HORIZON, sampling=False, trainer=forecasting.trainer()
    )


def prepare(folder: Path) -> None:
    forecasting.prepare_network(estimator(), DATA, folder)


def run(folder: Path) -> dict[str, Any]:
    forecasting.train_and_predict(estimator(), DATA)
    outputs = forecasting.first_forecasts(estimator(), DATA, folder)
    return {"outputs": outputs, **forecasting.first_loss(estimator(), folder)}
