"""The model: scoring and training codebooks and mixtures."""
