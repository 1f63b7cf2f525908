"""GluonTS trains a hybridized LSTNet for 150 batches, and forecasts with it."""

from pathlib import Path
from typing import Any

from gluonts.mx import LSTNetEstimator
from real_programs import forecasting

REQUIREMENTS = ["pandas<2.3", "pydantic<3", "toolz", "tqdm", "typing-extensions", "packaging"]
UNMODIFIED = ["gluonts==0.16.3"]

DATA = forecasting.hourly_series(8, multivariate=True)


def estimator() -> Any:
    return LSTNetEstimator(
        prediction_length=forecasting.HORIZON,
        context_length=72,
        num_series=8,
        skip_size=24,
        ar_window=24,
        channels=24,
        rnn_num_layers=1,
        skip_rnn_num_layers=1,
        trainer=forecasting.trainer(),
    )


def prepare(folder: Path) -> None:
    forecasting.prepare_network(estimator(), DATA, folder)


def run(folder: Path) -> dict[str, Any]:
    forecasting.train_and_predict(estimator(), DATA)
    outputs = forecasting.first_forecasts(estimator(), DATA, folder)
    return {"outputs": outputs, **forecasting.first_loss(estimator(), folder)}
