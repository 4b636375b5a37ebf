"""Find the word that is too short, and lengthen it until it stops mattering: python examples/short_word.py [CORPUS]

Without a corpus, synthetic voices stand in.
"""

import sys
from tempfile import TemporaryDirectory

import fixedvq
from fixedvq.audio.synthetic import write_corpus

design = fixedvq.load_design("paper", {"frontend.twiddle_bits": 4, "features.bits": 6, "model.mean_bits": 8})

with TemporaryDirectory() as folder:
    corpus = sys.argv[1] if sys.argv[1:] else write_corpus(folder, 16000, speakers=4, background_speakers=4, tests=4)
    while True:
        worst = fixedvq.evaluate(corpus, design=design, with_decisions=False).error_budget[0]
        print(f"{worst}: the frames' ratios have an SNR of {worst.snr_db:.1f} dB with only this setting short")
        if worst.snr_db > 20 or worst.next_value is None:
            break
        print(f"    {worst.next_value} gains {worst.gain_db:.1f} dB")
        design = design.with_settings({worst.field: worst.next_value})
