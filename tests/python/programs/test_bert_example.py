"""examples/bert, on a tiny model. `benchmarks/run bert` compares the real one with PyTorch."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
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
    _core.set_mixed_precision(False, set(), set(), set())


@pytest.fixture
def use(train, monkeypatch, capsys):
    """Runs a command on a trained model, and returns its lines."""

    def use(words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["bert", *words.split()])
        command.main()
        return capsys.readouterr().out.splitlines()

    return use


def losses(saved):
    return json.loads((saved / "progress.json").read_text())["losses"]


@pytest.mark.parametrize(
    ("task", "more"),
    [("finetune", "--precision float16"), ("pretrain", "--accumulate 2 --precision bfloat16")],
)
def test_it_learns_and_a_resumed_run_ends_bit_for_bit_as_an_unbroken_one(train, task, more):
    more += f" --steps 80 --lr 0.02 --validation {task}"
    unbroken = train(task, "a", more)
    assert train(task, "b", more + " --stop-at 33").name == "step-00000033"
    resumed = train(task, "b", more + " --resume")
    for name in "model.safetensors", "progress.json":
        assert (resumed / name).read_bytes() == (unbroken / name).read_bytes()
    assert np.mean(losses(resumed)[-10:]) < 0.7 * losses(resumed)[0]
    assert Path("b/loss.png").read_bytes().startswith(b"\x89PNG")
    first, *_, last = json.loads((resumed / "progress.json").read_text())["validations"]
    assert (first[0], last[0]) == (8, 80) and last[1] < first[1] and last[2] > 0.6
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
    more += " --validation finetune"
    expected = losses(train("finetune", "a", more + " --batch-size 2 --accumulate 2"))
    words = (
        f"-m bert finetune finetune --model model --out b --length 8 --batch-size 2 --cpu {more}"
    )
    for last in ("--stop-at=2", "--resume"):
        output_of([*python_on("mpich", 2), *words.split(), last], PYTHONPATH=EXAMPLES)
    np.testing.assert_allclose(losses(Path("b/step-00000004")), expected, rtol=1e-4)
    alone, shared = (json.loads(Path(f"{n}/step-00000004/progress.json").read_text()) for n in "ab")
    np.testing.assert_allclose(shared["validations"], alone["validations"], rtol=1e-4)


def test_a_classifier_is_described_evaluated_used_and_exported(train, use):
    saved = train("finetune", "a", "--steps 60 --lr 0.01 --dropout 0")
    config = json.loads((saved / "config.json").read_text())
    assert config["architectures"] == ["BertForSequenceClassification"]
    assert (config["id2label"], config["label2id"]) == (
        {"0": "no", "1": "yes"},
        {"no": 0, "yes": 1},
    )
    Path("held").write_text("yes\tgood film\nyes\tbad film\nyes\tvery good book\n")
    Path("texts").write_text("good film\n\nvery bad book\tbad\n")
    options = "--model a --length 8 --batch-size 2 --cpu"
    assert use(f"evaluate held {options}")[0] == "accuracy: 0.6667 (2 of 3)"
    rows = [line.split("\t") for line in use(f"predict texts {options}")]
    assert [row[:2] for row in rows] == [["1", "yes"], ["3", "no"]]

    use("export m --model a")
    use("export m.onnx --model a")
    assert Path("m-labels.txt").read_text() == "no\nyes\n"
    inputs = {"tokens": [[2, 5, 7, 3]], "segments": [[0] * 4], "lengths": [4]}
    net = mx.gluon.SymbolBlock.imports("m-symbol.json", list(inputs), "m-0000.params")
    scores = net(*(nd.array(x, dtype="int32") for x in inputs.values()))
    assert scores.softmax()[0, 1].asscalar() == pytest.approx(float(rows[0][2]), abs=1e-4)
    session = onnxruntime.InferenceSession("m.onnx")
    (theirs,) = session.run(None, {name: np.int32(x) for name, x in inputs.items()})
    np.testing.assert_allclose(theirs, scores.asnumpy(), atol=1e-4)

    # The first checkpoints kept the configuration of the model that they started from.
    (saved / "config.json").write_text(json.dumps(SIZES | {"architectures": ["BertForMaskedLM"]}))
    assert use(f"evaluate held {options}")[0] == "accuracy: 0.6667 (2 of 3)"
    Path("held").write_text("yes\tgood\nmaybe\tfilm\n")
    with pytest.raises(SystemExit, match="line 2: 'maybe' is not among"):
        use(f"evaluate held {options}")
    Path("finetune").write_text(LINES.replace("yes", "up") + "flat\tfilm\n")
    other = json.loads((train("finetune", "b", "--steps 1 --model a") / "config.json").read_text())
    assert list(other["id2label"].values()) == ["flat", "no", "up"]


def test_masked_accuracy_is_the_share_of_chosen_tokens_that_are_guessed(train, use):
    path = "model/model.safetensors"
    bias = 50 * nd.one_hot(nd.array([WORDS.index("good")]), len(WORDS))[0]
    nd.save_safetensors(path, nd.load_safetensors(path) | {"cls.predictions.bias": bias})
    # Six words make a sequence, and one is chosen. The model always says "good".
    Path("held").write_text("good " * 6 * 3 + "bad " * 6 * 2)
    options = "--model model --length 8 --batch-size 2 --cpu"
    assert use(f"evaluate held {options}")[0] == "masked-LM accuracy: 0.6000 (3 of 5)"
    tokenizer = Tokenizer.from_file("model/tokenizer.json")
    tokenizer.add_special_tokens(["[MASK]"])
    tokenizer.save("model/tokenizer.json")
    Path("texts").write_text("[MASK] film [MASK]\nvery [MASK]\n")
    assert use(f"predict texts {options}") == [f"{line}\tgood\t1.0000" for line in (1, 1, 2)]
    with pytest.raises(SystemExit, match="line 1: this model has no labels"):
        use(f"predict held {options}")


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
