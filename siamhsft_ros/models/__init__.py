"""Networks, one file per block of the paper. Torch only."""
