"""A stand-in for the part of OpenEvolve that evaluators import, so that it need not be there."""
