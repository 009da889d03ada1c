"""The paper's other embedders and today's peers, behind the interface in method.py."""
