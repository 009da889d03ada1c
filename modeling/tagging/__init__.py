"""Tags for documents: suggestions, and the audit of those that they have."""
