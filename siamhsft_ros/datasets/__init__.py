"""Readers of labelled data as it is distributed, for training and evaluation."""
