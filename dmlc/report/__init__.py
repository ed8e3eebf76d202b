"""Results for people: terminal tables, figures, and one HTML page."""
