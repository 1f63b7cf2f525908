"""Helpers for notebooks. They need pandas."""
