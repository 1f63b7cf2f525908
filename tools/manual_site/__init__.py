"""Builds the manual's site. Run it with tools/manual."""
