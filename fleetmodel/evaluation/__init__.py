"""Does sharing help this fleet? Answers from held-out blocks of its log."""

from fleetmodel.evaluation.split import Split, split_blocks, windows

__all__ = ["Split", "split_blocks", "windows"]
