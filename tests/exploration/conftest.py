import pytest

from fixedvq.exploration import moves

KEPT = {"frontend.hop_ms", "background.components", "scoring.frame_step", "features.bits", "model.mean_bits"}


@pytest.fixture
def few_moves(monkeypatch):
    """A space of designs that takes a moment to search. The search on real speech has the whole space."""
    for table in (moves.STRUCTURE, moves.WORD_LENGTHS):
        for key in table.keys() - KEPT:
            monkeypatch.delitem(table, key)
    monkeypatch.setattr(moves, "CHOICES", ({"firmware.unroll": False},))
    monkeypatch.setattr(moves, "TRAINERS", (moves.ADAPTED,))
