"""One answer for a ticket, from the model, the index and the topics."""
