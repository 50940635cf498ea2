"""The versioned result, and the files it is saved as."""
