"""Finding, describing and watching skills, and the registry of what is served."""
