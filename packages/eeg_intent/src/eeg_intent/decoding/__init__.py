"""Classifiers, validated on held-out subjects."""
