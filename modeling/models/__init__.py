"""Both models. This folder travels to the Hub, so it imports only torch, transformers, numpy and itself."""
