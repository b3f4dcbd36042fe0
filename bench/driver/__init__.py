"""Runs the benchmark on Weft and other MPI libraries, interleaved, and compares the results."""
