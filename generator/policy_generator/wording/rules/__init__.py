"""Finding a policy's rules by their wording."""
