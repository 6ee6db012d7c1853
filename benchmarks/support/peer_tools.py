"""One usual tool, as its users run it. The arguments are NAME POSTS.csv FOLDER.

Their heads are untrained, which changes no timing. Each imports only what it needs, since the
whole process is timed. It prints the seconds that it spent on the posts alone. The ONNX peer runs
this file on Python 3.14.
"""

import csv
import sys
import time
from collections.abc import Callable
from pathlib import Path

BASE, LARGE = "FacebookAI/xlm-roberta-base", "FacebookAI/xlm-roberta-large"
Tool = Callable[[list[str]], object]


def pipeline(folder: Path) -> Tool:
    """Detoxify's architecture and precision."""
    import transformers

    classify = transformers.pipeline("text-classification", BASE, device="cpu")
    return lambda posts: classify(posts, truncation=True)


def deepoffense(folder: Path) -> Tool:
    """The first paper's code pads every post to 128 tokens, in batches of 8."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenize = AutoTokenizer.from_pretrained(LARGE)
    model = AutoModelForSequenceClassification.from_pretrained(LARGE)
    options = {"padding": "max_length", "truncation": True, "max_length": 128}

    @torch.inference_mode()
    def classify(posts: list[str]) -> object:
        batches = (posts[at : at + 8] for at in range(0, len(posts), 8))
        return [model(**tokenize(one, return_tensors="pt", **options)).logits for one in batches]

    return classify


def onnx(folder: Path) -> Tool:
    """Dynamic int8, sorted by length."""
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(512)
    session = onnxruntime.InferenceSession(folder / "int8.onnx")

    def classify(posts: list[str]) -> object:
        rows, found = sorted((one.ids for one in tokenizer.encode_batch(posts)), key=len), []
        for at in range(0, len(rows), 16):
            batch = rows[at : at + 16]
            ids = np.array([row + [1] * (len(batch[-1]) - len(row)) for row in batch])
            found.append(session.run(None, {"ids": ids, "mask": (ids != 1).astype(np.int64)}))
        return found

    return classify


def export(folder: Path) -> Tool:
    """Prepares `onnx`, and is not timed."""
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(BASE, attn_implementation="eager")
    ids, names = torch.tensor([[0, 9, 9, 2], [0, 9, 2, 1]]), ["ids", "mask"]
    torch.onnx.export(
        model, (ids, (ids != 1).long()), folder / "float.onnx", input_names=names, dynamo=False,
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in names},
    )  # fmt: skip
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)
    (folder / "float.onnx").unlink()
    return len


if __name__ == "__main__":
    name, source, kept = sys.argv[1:]
    tool = globals()[name](Path(kept))
    with open(source, encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    began = time.perf_counter()
    tool(texts)
    print(time.perf_counter() - began)
