"""Makes the word table that search ranks by meaning with. docs/search.md has the method, the format and the credits.

Usage: word_table.py PACKAGES WORDNET_FOLDER CACHE_FOLDER OUTPUT
"""

import gzip
import hashlib
import json
import re
import struct
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.metadata import files
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy import sparse
from tokenizers import Tokenizer

Matrix: TypeAlias = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
PACKAGES = 40_000
GLOSSES = 40_000
OPERATIONS_PER_SERVICE = 36
# Texts in one file of the cache.
CHUNK = 4_000
# A word that is used this often gets a piece of its own.
COMMON_WORD = 8
RIDGE = 0.3
STEPS = 30

HEADER = b"word table 1\n"
SLOTS = 65_536
DIMENSIONS = 128


class Model:
    """The sentence model, on one thread. It keeps its vectors in a folder."""

    def __init__(self, cache: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        weights = hf_hub_download(MODEL, "onnx/model_quantized.onnx", revision=REVISION)
        self.session = onnxruntime.InferenceSession(weights, options)
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
        self.cache = cache
        cache.mkdir(parents=True, exist_ok=True)

    def vectors(self, texts: list[str]) -> Matrix:
        chunks = []
        for start in range(0, len(texts), CHUNK):
            chunk = texts[start : start + CHUNK]
            file = self.cache / f"{digest(REVISION + repr(chunk))}.npy"
            if not file.exists():
                np.save(file, self.encode(chunk))
                print(f"encoded {start + len(chunk)} of {len(texts)}", file=sys.stderr)
            chunks.append(np.load(file))
        return unit(np.concatenate(chunks))

    def encode(self, texts: list[str]) -> Matrix:
        """A batch has texts of one length, so none is padded."""
        tokens = [[token for token in self.tokenizer.encode(text).ids if token] for text in texts]
        vectors = np.zeros((len(texts), 384), np.float32)
        by_length = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
        for length, group in groupby(by_length, key=lambda index: len(tokens[index])):
            indices, size = list(group), max(1, 384 // length)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                ids = np.array([tokens[index] for index in batch], np.int64)
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                vectors[batch] = self.session.run(None, inputs)[0].mean(axis=1)
        return vectors


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def unit(vectors: Matrix) -> Matrix:
    scaled: Matrix = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled


def words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def package_descriptions(index: Path) -> list[str]:
    """One-line descriptions, without endings such as "(development files)", which only tell variants apart."""
    lines = re.findall("^Description: (.*)", index.read_text(), re.MULTILINE)
    texts = {" ".join(words(re.sub(r"\(.*?\)|\s-+\s(\S+\s?){1,3}$", "", line))) for line in lines}
    return sorted((text for text in texts if text.count(" ") >= 2), key=digest)[:PACKAGES]


def senses(wordnet: Path) -> Iterator[tuple[bool, str]]:
    """Each sense as a word and the start of its gloss, and whether it is a verb or a sense in common use."""
    for part in ["noun", "verb", "adj"]:
        common = set()
        for line in (wordnet / f"index.{part}").read_text().splitlines():
            if not line.startswith(" "):
                fields = line.split()
                count = int(fields[2])
                common.update(fields[-count:][: int(fields[-count - 1])])
        for line in (wordnet / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                fields, gloss = line.split(), line.partition("|")[2].partition(";")[0]
                yield part == "verb" or fields[0] in common, " ".join(words(f"{fields[4]} {gloss}")[:12])


def glosses(wordnet: Path) -> list[str]:
    ordered = sorted(set(senses(wordnet)), key=lambda sense: (not sense[0], digest(sense[1])))
    return [text for _, text in ordered[:GLOSSES]]


def installed(package: str, pattern: str) -> list[Path]:
    return sorted(Path(file.locate()) for file in files(package) or [] if file.match(pattern))


def google_methods(resource: dict[str, Any], name: str = "") -> Iterator[tuple[str, str]]:
    for verb, method in resource.get("methods", {}).items():
        yield f"{verb} {name}", method.get("description", "")
    for inner_name, inner in resource.get("resources", {}).items():
        yield from google_methods(inner, inner_name)


def operations() -> Iterator[tuple[str, str, str]]:
    """The service, name and description of each operation in two clients for web APIs."""
    for file in installed("botocore", "data/*/*/service-2.json.gz"):
        for name, operation in json.loads(gzip.decompress(file.read_bytes()))["operations"].items():
            yield file.parents[1].name, name, re.sub("<.*?>", " ", operation.get("documentation", ""))
    for file in installed("google-api-python-client", "documents/*.*.json"):
        for name, description in google_methods(json.loads(file.read_bytes())):
            yield file.name.partition(".")[0], name, description


def operation_descriptions() -> list[str]:
    """These read as tools do. A few of each service, so that the large ones do not drown the rest."""
    services = defaultdict(set)
    for service, name, description in operations():
        spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
        services[service].add(" ".join(words(f"{spaced} {description.partition('. ')[0]}")[:20]))
    chosen = {text for texts in services.values() for text in sorted(texts, key=digest)[:OPERATIONS_PER_SERVICE]}
    return sorted(chosen, key=digest)


def piece_hash(piece: str) -> int:
    """FNV-1a, with its lowest bit set so that 0 can mark an empty slot."""
    state = 0x811C9DC5
    for byte in piece.encode():
        state = (state ^ byte) * 0x01000193 & 0xFFFFFFFF
    return state | 1


def split(word: str, rows: dict[str, int]) -> list[int]:
    """The rows of a word's pieces, taking the longest each time. Empty if the pieces cannot spell it."""
    found: list[int] = []
    while word:
        mark = "##" if found else ""
        end = next((end for end in range(len(word), 0, -1) if mark + word[:end] in rows), 0)
        if not end:
            return []
        found.append(rows[mark + word[:end]])
        word = word[end:]
    return found


def all_pieces(vocabulary: dict[str, int], texts: list[str]) -> list[str]:
    """The model's pieces, the most used first, and common words that it has no piece for, such as "json"."""
    # The model numbers its pieces from the commonest in general English, which counts for a little.
    uses = {piece: 30_000 / row for piece, row in vocabulary.items() if re.fullmatch("(##)?[a-z]+", piece)}
    names = {row: piece for piece, row in vocabulary.items()}
    for word, count in Counter(word for text in texts for word in text.split()).items():
        for piece in [word] if count >= COMMON_WORD else [names[row] for row in split(word, vocabulary)]:
            uses[piece] = uses.get(piece, 0) + count
    return sorted(uses, key=lambda piece: (-uses[piece], piece))


def piece_counts(texts: list[str], pieces: list[str]) -> sparse.csr_array:
    """A row for each text and a column for each piece, scaled so that long and short texts count alike."""
    rows = {piece: row for row, piece in enumerate(pieces)}
    spelt = {word: split(word, rows) for word in {word for text in texts for word in text.split()}}
    used = [[row for word in text.split() for row in spelt[word]] for text in texts]
    lengths = np.array([len(text) for text in used])
    weights = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths).astype(np.float32)
    places = np.repeat(np.arange(len(texts)), lengths), [row for text in used for row in text]
    return sparse.csr_array((weights, places), shape=(len(texts), len(pieces)))


def reduced(vectors: Matrix) -> Matrix:
    """Centred, and cut to the main axes. A rotation then evens out the sizes of the numbers, as 4 bits need."""
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -DIMENSIONS:]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(DIMENSIONS, DIMENSIONS)))[0]
    return unit(centred @ (axes @ rotation).astype(np.float32))


def ridge(counts: sparse.csr_array, targets: Matrix) -> Matrix:
    """The rows whose sums come closest to the targets, by conjugate gradients with a diagonal preconditioner."""
    diagonal = (counts.power(2).sum(axis=0) + RIDGE)[:, None]
    residual = counts.T @ targets
    rows: Matrix = np.zeros_like(residual)
    direction = residual / diagonal
    error = (residual * direction).sum(axis=0)
    for _ in range(STEPS):
        change = counts.T @ (counts @ direction) + RIDGE * direction
        step = error / (direction * change).sum(axis=0)
        rows += step * direction
        residual -= step * change
        previous, error = error, (residual * residual / diagonal).sum(axis=0)
        direction = residual / diagonal + error / previous * direction
    return rows


def packed(pieces: list[str], rows: Matrix) -> bytes:
    """The file that component/src/search/table.rs reads."""
    slots = [(0, 0)] * SLOTS
    hashes = [piece_hash(piece) for piece in pieces]
    assert len(set(hashes)) == len(pieces), "two pieces have the same hash"
    for row, hashed in enumerate(hashes):
        slot = hashed * SLOTS >> 32
        while slots[slot][0]:
            slot = (slot + 1) % SLOTS
        slots[slot] = hashed, row

    # Sixteen levels lose least of a normal distribution when they are a third of its deviation apart.
    steps = np.maximum(rows.std(axis=1, keepdims=True) / 3, 1e-9)
    levels = np.clip(np.floor(rows / steps) + 8, 0, 15).astype(np.uint8)
    scales = np.rint(255 * steps / steps.max()).astype(np.uint8)
    low, high = np.hsplit(levels, 2)
    index = b"".join(struct.pack("<IH", *slot) for slot in slots)
    return b"".join([HEADER, index, np.hstack([scales, low | high << 4]).tobytes()])


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    packages, wordnet, cache, output = map(Path, sys.argv[1:])
    model = Model(cache)
    sources = [package_descriptions(packages), glosses(wordnet), operation_descriptions()]
    pieces = all_pieces(model.tokenizer.get_vocab(), [text for source in sources for text in source])
    # A word on its own, as in a short query, and so that a rare word has something to be fitted to.
    sources.append(sorted(piece for piece in pieces if piece.isalpha()))
    targets = reduced(np.concatenate([model.vectors(source) for source in sources]))
    counts = piece_counts([text for source in sources for text in source], pieces)
    output.write_bytes(packed(pieces, ridge(counts, targets)))


if __name__ == "__main__":
    main()
