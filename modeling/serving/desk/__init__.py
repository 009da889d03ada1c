"""The page at `/`, where a day's triage is done, and the routes that only it uses."""
