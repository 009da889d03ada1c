"""The command line. Each `run_NAME.py` here is the command NAME."""
