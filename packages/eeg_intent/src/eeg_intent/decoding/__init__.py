"""Classifiers, and validation that keeps held-out data from every choice."""
