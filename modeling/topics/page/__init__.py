"""The report page: its template, style and script."""
