"""The classes, and what their words mean."""
