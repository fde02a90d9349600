"""Does sharing help this fleet? Answers from held-out blocks of its log."""

from fleetmodel.evaluation.compare import evaluate
from fleetmodel.evaluation.results import Evaluation
from fleetmodel.evaluation.split import Split, split_blocks, windows

__all__ = ["Evaluation", "Split", "evaluate", "split_blocks", "windows"]
