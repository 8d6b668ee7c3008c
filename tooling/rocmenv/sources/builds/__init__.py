"""What build files say is compiled as HIP."""
