"""Each stored format of an earlier release, upgraded once as it is opened. No other folder knows of them."""
