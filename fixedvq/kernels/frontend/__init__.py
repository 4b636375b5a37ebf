"""The front end: from samples to log mel powers and cepstra."""
