"""The presets, as commented YAML."""
