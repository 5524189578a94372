"""Do the 3D networks learn from real data? AUC on VesselMNIST3D's fixed parts.

python benchmarks/vessels.py vesselmnist3d.npz [--device cuda] [--jobs 9] [--candidates mirrored]

Every candidate is scored on the validation part, and only the best of them on the test part. The
shapes are brain vessels, with or without an aneurysm: Yang et al. 2020 (IntrA) and 2023
(MedMNIST v2), CC BY 4.0.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from tabulate import tabulate

import adbench
from adbench.fits.allocator import keep_freed_memory
from adbench.method import predict
from adbench.stages import Shelf
from adbench_plugins.pet.methods import Cnn, CnnSvm, EndToEnd

METHODS = ("3dcnn", "3dcnn-svm", "3dcnn-svm-e2e")
BASE = EndToEnd(
    width=16, optimiser="adam", learning_rate=1e-3, batch_size=32, accumulate=1, epochs=30,
    rounds=2, round_epochs=1,
)  # fmt: skip
# Each is its settings, and whether training also sees each shape's seven mirror images.
CANDIDATES = {
    "dropout": (BASE, False),
    "no-dropout": (replace(BASE, dropout=0), False),
    "mirrored": (replace(BASE, dropout=0, epochs=4), True),
}


def load(file: Path, part: str, folder: Path, mirror: bool = False) -> adbench.Train:
    with np.load(file, allow_pickle=False) as data:
        shapes, y = data[f"{part}_images"], data[f"{part}_labels"].ravel().astype(int)
    if mirror:
        ways = product([slice(None), slice(None, None, -1)], repeat=3)
        shapes, y = np.concatenate([shapes[:, *way] for way in ways]), np.tile(y, 8)
    names = tuple(adbench.Volumes.store(folder, shape) for shape in shapes)
    x, classes = adbench.Volumes(folder, names, shapes.shape[1:]), ("vessel", "aneurysm")
    return adbench.Train(x=x, y=y, unlabelled=x, classes=classes, people=np.arange(len(y)))


def aucs(settings: EndToEnd, train: adbench.Train, scored: adbench.Train) -> list[float]:
    """Of each method. Stages are stored, so a second call scores the same networks."""
    keep_freed_memory()
    predictors = (kind.within(settings).fit(train) for kind in (Cnn, CnnSvm, EndToEnd))
    risks = (predict(each, scored.x, 2).probabilities[:, 1] for each in predictors)
    return [roc_auc_score(scored.y, risk) for risk in risks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--candidates", nargs="+", choices=CANDIDATES, default=list(CANDIDATES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes, one per seed and candidate")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        held = load(args.file, "val", folder)
        shared = {"validation": held, "device": args.device, "shelf": Shelf(folder)}
        trains = {
            mirror: replace(load(args.file, "train", folder, mirror), **shared)
            for mirror in {CANDIDATES[name][1] for name in args.candidates}
        }

        def mean_aucs(names: list[str], part: str, scored: adbench.Train) -> np.ndarray:
            jobs = product((CANDIDATES[name] for name in names), range(args.seeds))
            results = Parallel(args.jobs, return_as="generator")(
                delayed(aucs)(settings, replace(trains[mirror], seed=seed), scored)
                for (settings, mirror), seed in jobs
            )
            means = []
            for name in names:
                seeds = [next(results) for _ in range(args.seeds)]
                means.append(np.mean(seeds, 0))
                rows = [[seed, *row] for seed, row in [*enumerate(seeds), ("mean", means[-1])]]
                table = tabulate(rows, ["seed", *METHODS], "github", floatfmt=".3f")
                print(f"\nAUC of '{name}' on the {part} part\n{table}", flush=True)
            return np.mean(means, 1)

        best = args.candidates[mean_aucs(args.candidates, "validation", held).argmax()]
        mean_aucs([best], "test", load(args.file, "test", folder))


if __name__ == "__main__":
    main()
