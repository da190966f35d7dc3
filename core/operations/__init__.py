"""What every operation is made of. The operations themselves live beside their features."""
