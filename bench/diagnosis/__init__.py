"""Verdicts on real PyTorch jobs with planted faults, held against the timed cures."""
