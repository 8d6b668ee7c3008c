"""One module for each kind of [[target]]: it turns the target into cells."""
