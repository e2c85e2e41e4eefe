"""Read the user's matrices and labels in place, whatever their type and layout."""
