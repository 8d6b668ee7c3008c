"""What rocmenv reports: the model, the list of codes, and wording that several commands share."""
