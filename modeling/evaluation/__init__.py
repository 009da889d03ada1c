"""The clustering metric and the evaluation protocols."""
