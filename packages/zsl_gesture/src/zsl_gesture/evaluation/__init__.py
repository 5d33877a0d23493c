"""Scores on held-out clips, and their report."""
