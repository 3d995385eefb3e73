"""The demo, run by ./dev demo."""
