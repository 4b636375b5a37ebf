"""The speaker network: from log mel powers to an embedding of the voice."""
