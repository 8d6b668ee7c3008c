"""The rules, a module for each layer of the stack. `causes.known` lists them."""
