"""What KeyGen2Vec adds to the training loop."""
