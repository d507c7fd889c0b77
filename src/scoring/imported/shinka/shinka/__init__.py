"""A stand-in for the part of ShinkaEvolve that evaluators import, so that it need not be there."""
