"""The modules behind tools/gpu-check."""
