"""Helpers for notebooks. The callbacks need pandas, and their charts matplotlib."""
