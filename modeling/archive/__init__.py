"""What people do with a trained model: named clusters, search, duplicates, tag audits and the report."""
