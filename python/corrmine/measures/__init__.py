"""Correlation measures."""
