"""The HTTP server. It holds routes and their guards, and no logic of its own."""
