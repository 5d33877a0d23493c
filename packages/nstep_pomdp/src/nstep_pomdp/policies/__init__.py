"""Saved policies, outside training."""
