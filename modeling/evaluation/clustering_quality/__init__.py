"""The `evaluate` module, laid out as a Hub Space."""
