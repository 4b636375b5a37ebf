"""Table 3 of Singh et al., priced on your own DSP: python examples/price_table3.py"""

import fixedvq

MY_DSP = {
    "clock_mhz": 100,
    "word_bits": 16,
    "energy": {"cycle_pj": 60, "sleep_uw": 10},
    # Instructions for each operation. Table 3 counts the first six; a real training does the others too.
    "instructions": {
        "default": {"add": 1, "mul": 1, "div": 18, "compare": 1, "exp": 4, "sqrt": 60}
        | {"log": 12, "shift": 1, "logic": 1, "saturate": 1, "load": 0.5, "store": 1, "wide": 2, "call": 10}
    },
    "stack_bytes": {"fft": 128, "mel": 128, "scoring": 128, "training": 192},
}

for trainer in ("kmeans", "lbg", "em"):
    cost = fixedvq.cost(trainer=trainer, frames=6000, components=32, dims=20, profile=MY_DSP)
    iteration, whole = cost.prices["published"], cost.estimate.enrolment
    print(f"{trainer}: {dict(cost.published)}")
    print(f"  an iteration of Table 3: {iteration.cycles:,.0f} cycles, {iteration.seconds:.3f} s")
    print(f"  the whole training, estimated: {whole.training_cycles:,.0f} cycles, {whole.training_energy_uj:,.0f} uJ")
