"""Drives running nodes from outside."""
