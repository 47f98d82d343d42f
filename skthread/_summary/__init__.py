"""What a fit found: as one typed report, and in words."""
