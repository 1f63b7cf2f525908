"""The names and SHA-1 digests of the published GloVe and fastText files."""

from pathlib import Path

_LINES = Path(__file__).with_name("published.sha1").read_text("ascii").splitlines()

SHA1 = {name: digest for digest, name in map(str.split, _LINES)}
GLOVE = [name for name in SHA1 if name.endswith(".txt")]
FASTTEXT = [name for name in SHA1 if name.endswith(".vec")]
