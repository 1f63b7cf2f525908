"""examples/bert, on a tiny model. `benchmarks/run bert` compares the real one with PyTorch."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from launchers import output_of, python_on
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import mxnet as mx
from mxnet import _core, nd

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
sys.path.insert(0, str(EXAMPLES))
from bert import __main__ as command  # noqa: E402
from bert.model import Config, MaskedModel, save_weights  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:this CPU has no")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film", "book", "very"]
SIZES = {"vocab_size": 10, "hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
SIZES |= {"intermediate_size": 32, "max_position_embeddings": 8}
LINES = "yes\tgood film\nno\tbad film\nyes\tvery good book\nno\tvery bad book\tbad\n"


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs the command, and returns the folder of its checkpoint."""
    monkeypatch.chdir(tmp_path)
    (model := Path("model")).mkdir()
    (model / "config.json").write_text(json.dumps(SIZES))
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save("model/tokenizer.json")
    mx.random.seed(0)
    net = MaskedModel(Config(**SIZES))
    net.initialize(mx.init.Normal(0.1))
    save_weights(net, model / "model.safetensors")
    Path("finetune").write_text(LINES)
    Path("pretrain").write_text("very good film very bad book\n" * 8)

    def train(task, out, more="", cpu=True):
        words = f"bert {task} {task} --model model --out {out} --length 8 --batch-size 4 {more}"
        monkeypatch.setattr(sys, "argv", words.split() + ["--cpu"] * cpu)
        command.main()
        (saved,) = Path(out).glob("step-*")
        return saved

    yield train
    _core.set_mixed_precision(False, [])


def losses(saved):
    return json.loads((saved / "progress.json").read_text())["losses"]


@pytest.mark.parametrize(
    ("task", "more"),
    [("finetune", "--precision float16"), ("pretrain", "--accumulate 2 --precision bfloat16")],
)
def test_it_learns_and_a_resumed_run_ends_bit_for_bit_as_an_unbroken_one(train, task, more):
    more += " --steps 80 --lr 0.02"
    unbroken = train(task, "a", more)
    assert train(task, "b", more + " --stop-at 33").name == "step-00000033"
    resumed = train(task, "b", more + " --resume")
    for name in "model.safetensors", "progress.json":
        assert (resumed / name).read_bytes() == (unbroken / name).read_bytes()
    assert np.mean(losses(resumed)[-10:]) < 0.7 * losses(resumed)[0]
    assert Path("b/loss.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="trained with another seed"):
        train(task, "b", more + " --resume --seed 1")
    with pytest.raises(SystemExit, match="has a checkpoint"):
        train(task, "b", more)


def test_a_gpu_trains_as_the_cpu_does(train, gpu):
    on_cpu, on_gpu = (
        train("pretrain", f"on{cpu}", "--steps 3 --lr 0.05", cpu) for cpu in (True, False)
    )
    np.testing.assert_allclose(losses(on_gpu), losses(on_cpu), rtol=1e-3)


def test_accumulated_batches_are_one_large_batch(train):
    more = "--steps 4 --lr 0.01 --dropout 0"
    halves = train("finetune", "a", more + " --batch-size 2 --accumulate 2")
    np.testing.assert_allclose(losses(halves), losses(train("finetune", "b", more)), rtol=1e-4)


def test_two_ranks_are_two_accumulated_batches_and_resume(train):
    more = "--steps 4 --lr 0.01 --dropout 0"
    expected = losses(train("finetune", "a", more + " --batch-size 2 --accumulate 2"))
    words = (
        f"-m bert finetune finetune --model model --out b --length 8 --batch-size 2 --cpu {more}"
    )
    for last in ("--stop-at=2", "--resume"):
        output_of([*python_on("mpich", 2), *words.split(), last], PYTHONPATH=EXAMPLES)
    np.testing.assert_allclose(losses(Path("b/step-00000004")), expected, rtol=1e-4)


def test_a_missing_or_misshapen_tensor_is_refused_by_name(train):
    path, name = "model/model.safetensors", "bert.encoder.layer.0.output.dense.weight"
    tensors = nd.load_safetensors(path)
    nd.save_safetensors(path, tensors | {name: tensors[name].T})
    with pytest.raises(SystemExit, match=rf"{name} in .* has shape \(32, 16\), not \(16, 32\)"):
        train("finetune", "a")
    del tensors[name]
    nd.save_safetensors(path, tensors)
    with pytest.raises(SystemExit, match=f"lacks the tensor {name}"):
        train("finetune", "a")


def test_files_as_people_save_them(train):
    clean = losses(train("finetune", "a", "--steps 2"))
    quoted = LINES.replace("no\tbad film", '"no"\t"bad film"')
    Path("finetune").write_bytes((quoted + "\n").replace("\n", " \r\n").encode("utf-8-sig"))
    assert losses(train("finetune", "b", "--steps 2")) == clean
    for contents, message in [
        (LINES.encode("utf-16"), "not UTF-8"),
        (b"label\ttext\n" + LINES.encode(), "header"),
        (LINES.replace("no\tbad", "no,bad").encode(), "line 2: expected a label, a tab"),
    ]:
        Path("finetune").write_bytes(contents)
        with pytest.raises(SystemExit, match=message):
            train("finetune", "c")
