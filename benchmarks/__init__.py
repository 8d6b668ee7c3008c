"""Speed and memory targets, measured in the test bed: ./dev bench [NAME]..."""
