"""The integer verifier, from samples to a verdict, and the models that it keeps. The arithmetic is in `kernels`."""
