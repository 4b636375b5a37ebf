"""Designs like librosa's and Kaldi's, beside those libraries and on cores: python benchmarks/front_ends.py SPEECH"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from oracles import ORACLES, agreement_db

import fixedvq
from fixedvq.audio.reading import read_audio
from fixedvq.report.page import Table

KEYWORDS = {"sr": 16000, "hop_length": 160, "n_mels": 40, "n_mfcc": 13}
CASES = [
    ("librosa, 512", "librosa", KEYWORDS | {"n_fft": 512}, ("long", "wide", "packed")),
    ("librosa, 400", "librosa", KEYWORDS | {"n_fft": 400}, ("long",)),
    ("librosa's defaults", "librosa", {"sr": 22050}, ("long",)),
    ("Kaldi's defaults", "kaldi", {}, ("long", "wide", "packed")),
]
CORES = ("cortex-m0plus", "cortex-m4", "rv32imc")


def seconds(work):
    return min(timeit.repeat(work, timer=time.process_time, repeat=5, number=1))


def rows(speech):
    files = [min(folder.iterdir()) for folder in sorted((speech / "speakers").iterdir())]
    for name, library, arguments, forms in CASES:
        like, oracle = fixedvq.design_like(library, **arguments), partial(ORACLES[library], **arguments)
        rate = like.frontend.sample_rate
        clips = [resampled(read_audio(each, 16000, end=5), rate) for each in files]
        exact, whole = list(map(oracle, clips)), np.concatenate(clips)
        for form in forms:
            design = like.with_settings({"frontend.fft": form})
            ours = partial(fixedvq.features, design=design)
            db = [agreement_db(ours(pcm).values[:, 1:], each[:, 1:]) for pcm, each in zip(clips, exact, strict=True)]
            speed = seconds(partial(oracle, whole)) / seconds(partial(ours, whole))
            costs = [fixedvq.measure(core, design, only="frontend", audio=clips[0][:rate]) for core in CORES]
            assert all(each.bit_exact for each in costs)
            cycles = [round(each.cycles_per_frame["frontend"]) for each in costs]
            figures = round(min(db)), round(np.median(db)), f"{speed:.0f}x"
            yield name, form, *figures, *cycles, costs[1].flash_bytes, costs[1].ram_bytes


def resampled(pcm, rate):
    return np.round(soxr.resample(pcm.astype(float), 16000, rate)).clip(-32768, 32767).astype(np.int16)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    header = ("Like", "FFT", "Worst dB", "Median dB", "Host speed", *CORES, "M4 flash", "M4 RAM")
    caption = "Agreement of c1 and up on 5 s of each speaker, speed over the library's, and cycles a frame"
    print(Table(header, list(rows(parser.parse_args().speech)), caption).text())
