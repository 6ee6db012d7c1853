"""Time and score SetFit on the rows that few_shot draws. It needs `pip install setfit`.

python -m benchmarks.setfit_peer CORPORA/mold_mr --draws 1
"""

import argparse
import tempfile
import time
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.metrics import f1_score

from benchmarks.support.draws import DRAWS, draw, rows_of

_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PAIRS = 20  # For each row, as in SetFit's paper. The library's default takes about 3 times longer.


def main(folder: Path, size: int, draws: int) -> None:
    test_texts, test_labels = zip(*rows_of(folder / "test.csv"), strict=True)
    for seed in range(draws):
        texts, labels = zip(*draw(folder, size, seed), strict=True)
        names = sorted(set(labels))
        rows = Dataset.from_dict({"text": texts, "label": [names.index(one) for one in labels]})
        model = SetFitModel.from_pretrained(_MODEL)
        with tempfile.TemporaryDirectory() as scratch:
            settings = TrainingArguments(
                scratch, num_iterations=_PAIRS, seed=seed, save_strategy="no", report_to="none"
            )
            began = time.perf_counter()
            Trainer(model=model, args=settings, train_dataset=rows).train()
            seconds = time.perf_counter() - began
        called = [names[number] for number in model.predict(list(test_texts)).tolist()]
        score = f1_score(test_labels, called, average="macro")
        print(f"SetFit, draw {seed}: test macro-F1 {score:.3f}, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--draws", type=int, default=DRAWS)
    options = parser.parse_args()
    main(options.folder, options.rows, options.draws)
