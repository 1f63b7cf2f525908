#!/usr/bin/env python3
"""Packs images into a RecordIO file, in two steps.

    im2rec.py --list --recursive PREFIX ROOT    lists the images of ROOT in PREFIX.lst
    im2rec.py PREFIX ROOT                       packs each PREFIX*.lst into a .rec and an .idx

Packing needs OpenCV, unless the files are passed through as they are.
"""

import argparse
import os
import random
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mxnet import MXNetError, _core, recordio
from mxnet._files import drafting, replacing, together

Entry = tuple[int, list[float], str]


def find_images(root: Path, recursive: bool, endings: list[str]) -> Iterator[tuple[int, str]]:
    """Yield (label, path) pairs. Each folder that holds images has a label of its own."""
    label = 0
    for folder, children, names in os.walk(root, followlinks=True):
        children[:] = sorted(children) if recursive else []
        images = sorted(
            name for name in names if Path(name).suffix.lower() in endings and name[:2] != "._"
        )
        yield from ((label, os.path.relpath(Path(folder, name), root)) for name in images)
        if images and recursive:
            print(os.path.relpath(folder, root), label)
        label += bool(images)


def write_lists(options: argparse.Namespace) -> None:
    endings = [ending.lower() for ending in options.exts]
    lines = []
    for number, (label, path) in enumerate(find_images(options.root, options.recursive, endings)):
        if set(path) & set("\t\r\n") or path != path.strip():
            raise ValueError(f"a list cannot hold the path {path!r}. Rename the file.")
        lines.append(os.fsencode(f"{number}\t{label:f}\t{path}\n"))
    if not lines:
        raise ValueError(f"{options.root} has no images. For its folders too, pass --recursive.")
    if options.shuffle:
        random.Random(100).shuffle(lines)
    size = -(-len(lines) // options.chunks)
    for number in range(options.chunks):
        chunk = lines[number * size : (number + 1) * size]
        test = int(len(chunk) * options.test_ratio)
        train = test + int(len(chunk) * options.train_ratio)
        if options.test_ratio + options.train_ratio >= 1:
            train = len(chunk)
        parts = {"_test": chunk[:test], "_train": chunk[test:train], "_val": chunk[train:]}
        stem = options.prefix + (f"_{number}" if options.chunks > 1 else "")
        for suffix, part in ({"": chunk} if options.train_ratio == 1 else parts).items():
            if part:
                with replacing(f"{stem}{suffix}.lst") as file:
                    file.writelines(part)


def make_record(entry: Entry, options: argparse.Namespace) -> bytes:
    key, labels, name = entry
    header = recordio.IRHeader(0, labels if len(labels) > 1 else labels[0], key, 0)
    contents = Path(options.root, name).read_bytes()
    if options.pass_through:
        return recordio.pack(header, contents)
    cv2 = recordio._opencv("im2rec")
    image = cv2.imdecode(np.frombuffer(contents, np.uint8), options.color) if contents else None
    if image is None:
        raise ValueError(f"{name} is not an image")
    shorter = min(image.shape[:2])
    if options.center_crop:
        top, left = ((side - shorter) // 2 for side in image.shape[:2])
        image = image[top : top + shorter, left : left + shorter]
    if options.resize:
        image = cv2.resize(image, [side * options.resize // shorter for side in image.shape[1::-1]])
    return recordio.pack_img(header, image, options.quality, options.encoding)


def make_records(
    path: Path, entries: list[Entry], options: argparse.Namespace
) -> Iterator[tuple[int, bytes]]:
    with ThreadPoolExecutor(options.num_thread) as threads:
        step = 64 * options.num_thread  # bounds the memory of records that wait to be written
        for start in range(0, len(entries), step):
            group = entries[start : start + step]
            made = [threads.submit(make_record, entry, options) for entry in group]
            for (key, _, _), record in zip(group, made, strict=True):
                if isinstance(error := record.exception(), OSError | ValueError):
                    print(f"{path}: image {key} is left out: {error}", file=sys.stderr)
                else:
                    yield key, record.result()


def pack_list(path: Path, options: argparse.Namespace) -> int:
    """Write the list's .rec and .idx, and return how many images could not be read."""
    entries = [
        (key, labels, os.fsdecode(name))
        for key, labels, name in _core.read_image_list(os.fsencode(path))
    ]
    keys = [key for key, _, _ in entries]
    if len(set(keys)) < len(keys) or min(keys, default=0) < 0:
        raise ValueError(f"the ids in {path} must all differ, and none can be negative")
    if not options.pack_label and any(len(labels) > 1 for _, labels, _ in entries):
        print(f"{path}: without --pack-label, only each first label is packed", file=sys.stderr)
        entries = [(key, labels[:1], name) for key, labels, name in entries]
    names = path.with_suffix(".idx"), path.with_suffix(".rec")
    with together(*names), drafting(names[0]) as index, drafting(names[1]) as data:
        index_path, data_path = (f"/proc/self/fd/{draft.fileno()}" for draft in (index, data))
        with closing(recordio.MXIndexedRecordIO(index_path, data_path, "w")) as records:
            for key, record in make_records(path, entries, options):
                records.write_idx(key, record)
        if entries and not records.keys:
            raise ValueError(f"none of the images in {path} could be read from {options.root}")
    print(f"{names[1]}: {len(records.keys)} images")
    return len(entries) - len(records.keys)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prefix", help="of the .lst files, or a folder of them")
    parser.add_argument("root", type=Path, help="the folder of the images")
    add: Any = parser.add_argument_group("listing").add_argument
    add("--list", action="store_true", help="write lists, not records")
    add("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="the endings of images")
    add("--chunks", type=int, default=1, help="split into this many lists")
    add("--train-ratio", type=float, default=1.0, help="the share for _train; the rest is _val")
    add("--test-ratio", type=float, default=0.0, help="the share for _test")
    add("--recursive", action="store_true", help="take each folder as a class")
    add("--no-shuffle", dest="shuffle", action="store_false", help="keep the order of the names")
    add = parser.add_argument_group("packing").add_argument
    add("--pass-through", action="store_true", help="store the files as they are")
    add("--resize", type=int, default=0, help="the new size of the shorter side")
    add("--center-crop", action="store_true", help="keep the largest square in the middle")
    add("--quality", type=int, default=95, help="1 to 100 for JPEG; compression 1 to 9 for PNG")
    add("--num-thread", type=int, default=1, help="how many images are encoded at once")
    add("--color", type=int, default=1, choices=[-1, 0, 1], help="1 colour, 0 grey, -1 as it is")
    add("--encoding", default=".jpg", choices=[".jpg", ".png"])
    add("--pack-label", action="store_true", help="store every label, not only the first")
    options = parser.parse_args()
    if min(options.chunks, options.num_thread) < 1 or options.resize < 0:
        parser.error("--chunks, --num-thread and --resize must be positive")
    shares = options.train_ratio, options.test_ratio
    if min(shares) < 0 or sum(shares) > 1:
        parser.error("--train-ratio and --test-ratio are shares, whose sum is at most 1")
    if options.pass_through and (options.resize or options.center_crop):
        parser.error("--pass-through excludes --resize and --center-crop")
    if not options.root.is_dir():
        parser.error(f"{options.root} is not a folder")
    return options


def main() -> int:
    options = parse_options()
    if options.list:
        write_lists(options)
        return 0
    prefix = Path(options.prefix).absolute()
    beside = [path for path in prefix.parent.glob("*.lst") if path.name.startswith(prefix.name)]
    lists = sorted(beside or prefix.glob("*.lst"))
    if not lists:
        raise ValueError(f"there is no {prefix}*.lst. Make one with --list.")
    return int(sum(pack_list(path, options) for path in lists) > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ImportError, MXNetError, OSError, ValueError) as problem:
        sys.exit(f"im2rec: {problem}")
