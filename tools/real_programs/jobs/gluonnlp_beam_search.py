"""GluonNLP's two beam searches, over a two-layer LSTM language model."""

from pathlib import Path
from typing import Any

import gluonnlp as nlp
import numpy as np

import mxnet as mx

REQUIREMENTS = ["packaging", "setuptools"]
UNMODIFIED = ["gluonnlp==0.10.0"]

WORDS, UNITS, BATCH = 500, 100, 8


class Decoder(mx.gluon.HybridBlock):
    """One step of a language model."""

    def __init__(self) -> None:
        super().__init__()
        with self.name_scope():
            self.embedding = mx.gluon.nn.Embedding(WORDS, UNITS)
            self.lstm = mx.gluon.rnn.LSTM(UNITS, 2, input_size=UNITS)
            self.output = mx.gluon.nn.Dense(WORDS, in_units=UNITS)

    def state_info(self, *args: Any, **kwargs: Any) -> Any:
        return self.lstm.state_info(*args, **kwargs)

    def hybrid_forward(self, F: Any, words: Any, states: Any) -> Any:
        features, states = self.lstm(self.embedding(words).expand_dims(0), states)
        return self.output(F.reshape(features, (-1, UNITS))).log_softmax(), states


def prepare(folder: Path) -> None:
    mx.random.seed(0)
    decoder = Decoder()
    decoder.initialize(mx.init.Normal(0.2))
    decoder.save_parameters(str(folder / "start.params"))


def run(folder: Path) -> dict[str, Any]:
    decoder, results = Decoder(), {}
    decoder.load_parameters(str(folder / "start.params"))
    # The wheel cannot infer the dtypes of a whole hybridized search, so only the decoder is.
    decoder.hybridize()
    settings = {"beam_size": 4, "decoder": decoder, "eos_id": 1, "max_length": 30}
    settings["scorer"] = nlp.model.BeamSearchScorer(alpha=0.6, K=5)
    hybrid = nlp.model.HybridBeamSearchSampler(BATCH, vocab_size=WORDS, **settings)
    for name, sampler in ("eager", nlp.model.BeamSearchSampler(**settings)), ("hybrid", hybrid):
        for first in range(2, 2 + 5 * BATCH, BATCH):
            found = sampler(mx.nd.arange(first, first + BATCH), decoder.lstm.begin_state(BATCH))
            for part, array in zip(("words", "scores", "lengths"), found, strict=True):
                results[f"{name} {part} from {first}"] = np.asarray(array.asnumpy())
    return results
