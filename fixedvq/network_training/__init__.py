"""Trains the speaker network. Only remaking the shipped weights needs this, and PyTorch."""
