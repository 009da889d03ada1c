"""Templates of the model and metric cards."""
