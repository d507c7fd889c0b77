def fetch(key):
    """Stands for a slow look-up."""
    return sum(map(ord, key)) % 7
