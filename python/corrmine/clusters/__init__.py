"""Correlation clusters."""
