"""What commands share, wherever they live: their common options, and how they print."""
