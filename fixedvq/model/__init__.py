"""Codebooks and mixtures on the front end's frames: scoring and training, with no attempts and no decision."""
