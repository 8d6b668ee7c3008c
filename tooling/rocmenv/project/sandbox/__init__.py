"""Where the project's own programs run when rocmenv starts them: they can change nothing of the user's."""
