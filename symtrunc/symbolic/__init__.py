"""Factoring, and a prover of signs, which every symbolic stage uses."""
