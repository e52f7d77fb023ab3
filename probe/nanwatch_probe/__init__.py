"""nanwatch's probe: writes one log for each process that trains with PyTorch.

It only looks. It changes no tensor, draws no random number, calls no collective and never waits for
a GPU. It uses the standard library of Python 3.8 and the job's own PyTorch.
docs/probe.md describes the log.
"""
