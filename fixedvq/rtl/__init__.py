"""Three streaming engines in Amaranth, their test benches, and their synthesis. It needs the `rtl` extra."""
