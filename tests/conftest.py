import os

# Set before any Hugging Face import. Tests of the Hub turn this off for their own loopback server.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
