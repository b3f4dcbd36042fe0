"""Runs the benchmark on Weft and its peers, interleaved, and compares the results."""
