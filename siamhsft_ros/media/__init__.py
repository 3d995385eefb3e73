"""Reading, writing and drawing on pictures and videos."""
