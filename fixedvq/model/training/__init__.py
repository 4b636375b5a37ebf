"""The integer trainers. Each is a module here, named as in the design, with a function `train(job) -> Mixture`."""

from importlib import import_module

from fixedvq.model.mixture import Mixture
from fixedvq.model.training.job import Job

__all__ = ["Job", "train"]


def train(trainer: str, job: Job) -> Mixture:
    return import_module(f"{__name__}.{trainer}").train(job)
